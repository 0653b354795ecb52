/* Seeded captures with awkward names, and a text form by which two captures are compared. */
#ifndef JDIAG_TESTS_UNIT_SYNTHETIC_H
#define JDIAG_TESTS_UNIT_SYNTHETIC_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "core/clock.h"
#include "core/model/capture_private.h"
#include "core/model/retention_path.h"

#define SYNTHETIC_PICK(seed, choices) (choices)[synthetic_below(seed, COUNT_OF(choices))]

#define assert_done(call, err)                                                                     \
	do {                                                                                       \
		if ((call) < 0)                                                                    \
			fail_msg("%s", (err).message);                                             \
	} while (0)

static inline void assert_error(const struct error *err, enum error_code code, const char *words)
{
	if (err->code != code || !strstr(err->message, words))
		fail_msg("wanted error %d with '%s', got %d: %s", code, words, err->code,
			 err->message);
}

static inline uint32_t synthetic_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)((*seed >> 33) % bound);
}

static inline string_id synthetic_text(uint64_t *seed, struct model *model, enum string_kind kind)
{
	static const char *const texts[] = {
		"",
		"run",
		"run2",
		"<init>",
		"a.b.Outer$Inner",
		"a.b.Outer",
		"x;y z 1",
		"two\nlines",
		"\x1b[31mred",
		"gr\xc3\xbcn",
		"java:3:a.b",
		"/lib/libz.so.1",
	};
	return model_intern(model, kind, SYNTHETIC_PICK(seed, texts));
}

static inline frame_id synthetic_frame(uint64_t *seed, struct model *model)
{
	struct frame frame = {.kind = synthetic_below(seed, FRAME_KERNEL + 1)};
	if (frame.kind == FRAME_JAVA) {
		frame.class_name = synthetic_text(seed, model, STRING_CLASS);
		frame.name = synthetic_text(seed, model, STRING_METHOD);
		frame.file = synthetic_text(seed, model, STRING_SOURCE_FILE);
		frame.module = synthetic_text(seed, model, STRING_MODULE);
		frame.line = (int32_t)synthetic_below(seed, 6) + LINE_NATIVE_METHOD;
	} else {
		frame.name = synthetic_text(seed, model, STRING_SYMBOL);
		frame.module =
			frame.kind == FRAME_NATIVE ? synthetic_text(seed, model, STRING_PATH) : 0;
	}
	return model_intern_frame(model, &frame);
}

static inline thread_id synthetic_thread(uint64_t *seed, struct model *model)
{
	enum string_kind kind = synthetic_below(seed, 4) ? STRING_THREAD_NAME : STRING_KERNEL_NAME;
	string_id name = synthetic_text(seed, model, kind);
	uint32_t tid = synthetic_below(seed, 3) * 70000;
	return name || tid ? model_intern_thread(model, name, tid) : 0;
}

static inline stack_id synthetic_retention_path(uint64_t *seed, struct model *model)
{
	static const char *const markers[] = {MARKER_SHARED, MARKER_THREADS, MARKER_LRU};
	stack_id path = 0;
	for (uint32_t depth = synthetic_below(seed, 5); depth; depth--) {
		struct frame frame = {
			.kind = FRAME_FIELD +
				synthetic_below(seed, FRAME_MARKER - FRAME_FIELD + 1)};
		if (frame.kind == FRAME_MARKER)
			frame.name =
				model_intern(model, STRING_TRUSTED, SYNTHETIC_PICK(seed, markers));
		else
			frame.class_name = synthetic_text(seed, model, STRING_CLASS);
		if (frame_kind_is_field(frame.kind))
			frame.name = synthetic_text(seed, model, STRING_METHOD);
		path = model_push_frame(model, path, model_intern_frame(model, &frame));
	}
	return path;
}

static inline void synthetic_sample(uint64_t *seed, struct model *model)
{
	const stack_id roots[] = {0, 0, model_broken_root(model, "gc active"),
				  model_truncated_root(model)};
	struct sample sample = {.stack = SYNTHETIC_PICK(seed, roots)};
	for (uint32_t depth = synthetic_below(seed, 5); depth; depth--)
		sample.stack = model_push_frame(model, sample.stack, synthetic_frame(seed, model));
	sample.time_ns = ((int64_t)synthetic_below(seed, 100) - 2) * 300 * NS_PER_MS;
	sample.span_ns = synthetic_below(seed, 3) * NS_PER_SECOND;
	sample.weight = synthetic_below(seed, 50) * (INT64_C(1) << 30);
	sample.count = synthetic_below(seed, 4);
	sample.thread = synthetic_thread(seed, model);
	sample.subject = synthetic_text(seed, model, STRING_CLASS);
	sample.profile = (uint8_t)synthetic_below(seed, PROFILE_COUNT);
	sample.state = (uint8_t)synthetic_below(seed, STATE_COUNT);
	if (profile_kinds[sample.profile].is_heap_walk)
		sample.stack = synthetic_retention_path(seed, model);
	if (profile_is_of_resources(sample.profile))
		sample.subject = model_intern(
			model, STRING_TRUSTED,
			resource_kind_name(synthetic_below(seed, RESOURCE_KIND_COUNT)));
	model_add_sample(model, &sample);
}

/* Initialises `raw` with every profile taken. */
static inline void synthetic_init(struct raw_capture *raw, uint64_t seed, uint32_t samples)
{
	raw_capture_init(raw);
	struct model *model = &raw->model;
	strcpy(model->id, "1a2b3c4d");
	model->started_unix_ns = INT64_C(1799919000) * NS_PER_SECOND + 123456789;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		model->profiles[kind] = (struct profile){
			.taken = true, .interval = 1000 + kind, .duration_ns = 30 * NS_PER_SECOND};
	while (samples--)
		synthetic_sample(&seed, model);
}

static inline struct capture *synthetic_redact(struct raw_capture *raw)
{
	const struct redaction redaction = {
		.applied = true, .policy = "site", .changed[STRING_THREAD_NAME] = 19};
	struct capture *capture = NULL;
	struct error err;
	assert_done(capture_mark_redacted(raw, &redaction, &capture, &err), err);
	return capture;
}

static inline void describe_string(const struct model *model, string_id id, struct buffer *out)
{
	const struct string *string = strings_get(&model->strings, id);
	buffer_printf(out, " %s<%s>", string_kind_name(string->kind), string->text);
}

static inline void describe_thread(const struct model *model, thread_id id, struct buffer *out)
{
	describe_string(model, model_thread(model, id)->name, out);
	buffer_printf(out, " tid %u", model_thread(model, id)->tid);
}

static inline void describe_sample(const struct model *model, const struct sample *sample,
				   struct buffer *out)
{
	buffer_printf(out, "%" PRId64 " %" PRId64 " %" PRId64 " %u %u", sample->time_ns,
		      sample->span_ns, sample->weight, sample->count, sample->state);
	describe_thread(model, sample->thread, out);
	describe_string(model, sample->subject, out);
	for (stack_id id = sample->stack; id; id = model_stack(model, id)->parent) {
		const struct frame *frame = model_frame(model, model_stack(model, id)->frame);
		buffer_printf(out, " frame %u %d", frame->kind, frame->line);
		describe_string(model, frame->class_name, out);
		describe_string(model, frame->name, out);
		describe_string(model, frame->file, out);
		describe_string(model, frame->module, out);
	}
}

static inline int describe_by_text(const void *left, const void *right)
{
	return strcmp(buffer_text(left), buffer_text(right));
}

/* Sorted, since their order means nothing. */
static inline void describe_samples(const struct model *model, enum profile_kind kind,
				    struct buffer *out)
{
	const struct profile *profile = &model->profiles[kind];
	buffer_printf(out, "%d %" PRId64 " %" PRId64 " %" PRId64 "\n", profile->taken,
		      profile->interval, profile->duration_ns, model->started_unix_ns);
	AUTO_FREE struct buffer *lines = calloc((size_t)model->samples.count + 1, sizeof *lines);
	size_t count = 0;
	for (uint32_t i = 0; lines && i < model->samples.count; i++)
		if (model_sample(model, i)->profile == kind)
			describe_sample(model, model_sample(model, i), &lines[count++]);
	assert_non_null(lines);
	if (count)
		qsort(lines, count, sizeof *lines, describe_by_text);
	for (size_t i = 0; i < count; i++) {
		buffer_printf(out, "%s\n", buffer_text(&lines[i]));
		buffer_deinit(&lines[i]);
	}
}

#endif
