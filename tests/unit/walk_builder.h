/* Heap walks written as folded stacks, for the tests of analysis/ and report/. */
#ifndef JDIAG_TESTS_UNIT_WALK_BUILDER_H
#define JDIAG_TESTS_UNIT_WALK_BUILDER_H

#include "core/model/retention_path.h"
#include "formats/profile/imported.h"
#include "tests/unit/capture_builder.h"

#define MB INT64_C(1000000)

/* The first walk is at 1 s and the last at 11 s. A list of rows ends with a zeroed one. */
struct walk_row {
	const char *path; /* "static a.Shop.ALL;a.Order;a.Order": the class or resource is last */
	uint32_t count;
	int64_t bytes;
};

static inline void build_walk(struct model *model, bool is_first, const struct walk_row *rows)
{
	string_id engine = model_intern(model, STRING_TRUSTED, ENGINE_HEAP_WALK);
	model->duration_ns = 12 * NS_PER_SECOND;
	model->profiles[profile_of_walk(PROFILE_RETAINED, is_first)] =
		model->profiles[profile_of_walk(PROFILE_RESOURCES, is_first)] = (struct profile){
			.taken = true, .engine = engine, .duration_ns = NS_PER_SECOND};
	for (; rows->path; rows++) {
		const char *leaf = strrchr(rows->path, ';') + 1;
		bool is_resource = resource_named(leaf) != RESOURCE_KIND_COUNT;
		enum profile_kind kind = profile_of_walk(
			is_resource ? PROFILE_RESOURCES : PROFILE_RETAINED, is_first);
		struct sample sample = {.time_ns = (is_first ? 1 : 11) * NS_PER_SECOND,
					.weight = rows->bytes,
					.count = rows->count,
					.subject = imported_subject(model, kind, span_of(leaf)),
					.profile = (uint8_t)kind};
		for (struct span rest = {rows->path, leaf - 1}; !span_is_empty(rest);) {
			struct frame step =
				imported_retention_step(model, span_take_until(&rest, ';'));
			sample.stack = model_push_frame(model, sample.stack,
							model_intern_frame(model, &step));
		}
		model_add_sample(model, &sample);
	}
}

#define BUILD_WALK(model, ...) build_walk(model, false, (const struct walk_row[]){__VA_ARGS__, {0}})
#define BUILD_FIRST_WALK(model, ...)                                                               \
	build_walk(model, true, (const struct walk_row[]){__VA_ARGS__, {0}})

static inline void build_estimate(struct model *model, bool is_first)
{
	model->profiles[profile_of_walk(PROFILE_RETAINED, is_first)].engine =
		model_intern(model, STRING_TRUSTED, ENGINE_HEAP_ESTIMATE);
}

#endif
