#include "report/memory/memory_json.h"

#include <math.h>

#include "analysis/memory/retention_names.h"
#include "core/clock.h"

#define MAX_WHOLE 9e18

/* The keys of an amount. */
struct unit_keys {
	const char *amount, *growth, *lasting_growth, *limit;
};

static const struct unit_keys in_bytes = {"bytes", "growth_bytes_per_second",
					  "lasting_growth_bytes_per_second", "limit_bytes"};
static const struct unit_keys in_counts = {"count", "growth_per_second",
					   "lasting_growth_per_second", "limit"};

static json_t *whole(double number)
{
	return json_integer(llround(fmin(fmax(number, -MAX_WHOLE), MAX_WHOLE)));
}

/* Below zero means unknown. */
static json_t *whole_or_null(double number)
{
	return number < 0 ? json_null() : whole(number);
}

static json_t *text_or_null(const char *text)
{
	return *text ? json_string(text) : json_null();
}

static json_t *take_text(struct buffer *text)
{
	json_t *value = text->failure ? NULL : json_string(buffer_text(text));
	buffer_truncate(text, 0);
	return value;
}

static void fill_amount(struct json_state *json, json_t *object, const struct amount *amount,
			const struct unit_keys *keys)
{
	json_put(json, object, keys->amount, whole(amount->trend.last));
	json_put(json, object, keys->growth, json_rounded(amount->trend.per_second));
	json_put(json, object, keys->lasting_growth,
		 json_rounded(amount->trend.lasting_per_second));
	json_put(json, object, keys->limit, amount->limit > 0 ? whole(amount->limit) : json_null());
}

/* Returns NULL, after putting null, for an amount that is not known. */
static json_t *put_amount(struct json_state *json, json_t *parent, const char *key,
			  const struct amount *amount, const struct unit_keys *keys)
{
	json_t *object =
		json_put(json, parent, key, amount->trend.points ? json_object() : json_null());
	if (!amount->trend.points)
		return NULL;
	fill_amount(json, object, amount, keys);
	return object;
}

static void put_parts(struct json_state *json, json_t *parent, const struct breakdown *breakdown,
		      const struct unit_keys *keys)
{
	json_t *parts = json_put(json, parent, "parts", json_array());
	for (uint32_t i = 0; i < breakdown->count; i++) {
		const struct amount *part = &breakdown->parts[i];
		json_t *object = json_push(json, parts, json_object());
		json_put_text(json, object, "name", part->name);
		json_put_text(json, object, "metric", metric_definition(part->metric)->name);
		fill_amount(json, object, part, keys);
	}
}

static void put_breakdown(struct json_state *json, json_t *parent, const char *key,
			  const struct breakdown *breakdown, const struct unit_keys *keys)
{
	json_t *object = put_amount(json, parent, key, &breakdown->total, keys);
	if (object)
		put_parts(json, object, breakdown, keys);
}

static void put_fit(struct json_state *json, json_t *memory, const struct memory_fit *fit)
{
	json_t *object = json_put(json, memory, "fit", fit->is_known ? json_object() : json_null());
	if (!fit->is_known)
		return;
	json_put(json, object, "fits", json_boolean(fit->fits));
	json_put(json, object, "limit_bytes", whole(fit->limit_bytes));
	json_put(json, object, "heap_max_bytes", whole(fit->heap_max_bytes));
	json_put(json, object, "outside_heap_bytes", whole(fit->outside_heap_bytes));
	json_put(json, object, "others_bytes", whole(fit->others_bytes));
	json_put(json, object, "spare_bytes", whole(fit->spare_bytes));
}

static void fill_gc(struct json_state *json, json_t *object, const struct gc_facts *gc)
{
	json_put(json, object, "collector", text_or_null(gc->collector));
	json_put(json, object, "young_count", whole_or_null(gc->young_count));
	json_put(json, object, "young_ns", whole_or_null(gc->young_ns));
	json_put(json, object, "full_count", whole_or_null(gc->full_count));
	json_put(json, object, "full_ns", whole_or_null(gc->full_ns));
	json_put(json, object, "concurrent_cycles", whole_or_null(gc->concurrent_cycles));
	json_put(json, object, "longest_pause_ns", whole_or_null(gc->longest_pause_ns));
	json_put(json, object, "allocation_stalls", whole_or_null(gc->allocation_stalls));
	json_t *causes = json_put(json, object, "causes", json_object());
	for (uint32_t i = 0; i < gc->cause_count; i++)
		json_put(json, causes, gc->causes[i].name, whole(gc->causes[i].collections));
	put_amount(json, object, "heap_after_gc", &gc->heap_after_gc, &in_bytes);
	put_amount(json, object, "old_generation_after_gc", &gc->old_after_gc, &in_bytes);
	json_put(json, object, "out_of_memory_errors", whole_or_null(gc->oom_errors));
}

static void fill_account(struct json_state *json, json_t *memory,
			 const struct memory_account *account)
{
	const struct trend *resident = &account->resident.total.trend;
	json_put(json, memory, "resident_bytes", whole(resident->last));
	json_put(json, memory, in_bytes.growth, json_rounded(resident->per_second));
	json_put(json, memory, "estimated", json_boolean(account->is_estimate));
	put_parts(json, memory, &account->resident, &in_bytes);
	put_breakdown(json, memory, "cgroup", &account->cgroup, &in_bytes);
	put_fit(json, memory, &account->fit);
	put_breakdown(json, memory, "nmt_malloc", &account->nmt, &in_bytes);
	put_breakdown(json, memory, "descriptors", &account->descriptors, &in_counts);
	put_amount(json, memory, "heap_used", &account->heap_used, &in_bytes);
	put_amount(json, memory, "heap_committed", &account->heap_committed, &in_bytes);
	put_amount(json, memory, "metaspace_used", &account->metaspace_used, &in_bytes);
	put_amount(json, memory, "direct_buffers", &account->direct_bytes, &in_bytes);
	put_amount(json, memory, "swapped", &account->swapped, &in_bytes);
	put_amount(json, memory, "classes", &account->classes, &in_counts);
	put_amount(json, memory, "class_loaders", &account->class_loaders, &in_counts);
	fill_gc(json, json_put(json, memory, "gc", json_object()), &account->gc);
}

static const char *step_kind_name(enum frame_kind kind)
{
	switch (kind) {
	case FRAME_FIELD:
		return "field";
	case FRAME_STATIC_FIELD:
		return "static_field";
	case FRAME_OTHER_FIELD:
		return "other_field";
	case FRAME_ELEMENT:
		return "element";
	default:
		return "marker";
	}
}

static void put_path(struct json_state *json, json_t *object, const struct model *model,
		     stack_id path)
{
	json_t *fields = json_put(json, object, "path", json_array());
	json_t *list = json_put(json, object, "steps", json_array());
	AUTO_BUFFER struct buffer text = {0};
	stack_id steps[RETENTION_MAX_DEPTH];
	size_t count = retention_steps(model, path, steps);
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = model_frame(model, model_stack(model, steps[i])->frame);
		json_t *step = json_push(json, list, json_object());
		json_put_text(json, step, "kind", step_kind_name(frame->kind));
		json_put(json, step, "class", text_or_null(model_text(model, frame->class_name)));
		json_put(json, step, "name", text_or_null(model_text(model, frame->name)));
		if (frame->kind != FRAME_FIELD && frame->kind != FRAME_STATIC_FIELD)
			continue;
		retention_append_field(model, steps[i], &text);
		json_push(json, fields, take_text(&text));
	}
}

static void fill_sizes(struct json_state *json, json_t *object, const struct retainers *retainers,
		       const struct retainer *retainer)
{
	bool has_growth = retainers->tree.interval_ns;
	json_put_number(json, object, "bytes", retainer->bytes);
	json_put_number(json, object, "objects", retainer->objects);
	json_put(json, object, in_bytes.growth,
		 has_growth ? json_rounded(retainers_rate(retainers, retainer->growth_bytes))
			    : json_null());
	json_put(json, object, "growth_objects_per_second",
		 has_growth ? json_rounded(retainers_rate(retainers, retainer->growth_objects))
			    : json_null());
	json_put(json, object, "changed",
		 has_growth ? json_boolean(retainer->has_changed) : json_null());
}

static void put_retainers(struct json_state *json, json_t *parent, const char *key,
			  const struct retainers *retainers, const struct retainer_list *list)
{
	const struct model *model = retainers->tree.model;
	json_t *rows = json_put(json, parent, key, json_array());
	AUTO_BUFFER struct buffer text = {0};
	for (const struct retainer *at = list->rows; at < list->rows + list->count; at++) {
		json_t *object = json_push(json, rows, json_object());
		retainer_append_path(model, at, &text);
		json_put(json, object, "summary", take_text(&text));
		put_path(json, object, model, at->path);
		fill_sizes(json, object, retainers, at);
		json_put(json, object, "share", json_rounded(at->share));
		json_put(json, object, "element_class",
			 text_or_null(model_text(model, at->element_class)));
		json_put(json, object, "element_count",
			 at->element_count ? json_integer(at->element_count) : json_null());
		json_put(json, object, "shared", json_boolean(at->is_shared));
		retainer_append_other_field(model, at, &text);
		json_put(json, object, "shared_with", text.length ? take_text(&text) : json_null());
	}
}

static void fill_walk(struct json_state *json, json_t *memory, const struct retainers *retainers)
{
	const struct retention_tree *tree = &retainers->tree;
	json_t *walk = json_put(json, memory, "walk", tree->has_walk ? json_object() : json_null());
	if (tree->has_walk) {
		int64_t took_ns = tree->model->profiles[PROFILE_RETAINED].duration_ns;
		fill_sizes(json, walk, retainers, &retainers->heap.total);
		json_put(json, walk, "estimated", json_boolean(tree->is_estimate));
		json_put(json, walk, "seconds", json_rounded((double)took_ns / NS_PER_SECOND));
		json_put(json, walk, "seconds_since_first",
			 tree->interval_ns ? json_rounded((double)tree->interval_ns / NS_PER_SECOND)
					   : json_null());
	}
	put_retainers(json, memory, "retainers", retainers, &retainers->heap.largest);
	put_retainers(json, memory, "growing", retainers, &retainers->heap.growing);

	json_t *resources = json_put(json, memory, "resources", json_array());
	for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
		const struct retainer_group *group = &retainers->resources[kind];
		if (!group->total.objects && !group->total.bytes)
			continue;
		json_t *object = json_push(json, resources, json_object());
		json_put_text(json, object, "kind", resource_kind_name(kind));
		fill_sizes(json, object, retainers, &group->total);
		put_retainers(json, object, "retainers", retainers, &group->largest);
		put_retainers(json, object, "growing", retainers, &group->growing);
	}
}

void memory_json_put(struct json_state *json, json_t *root, const struct verdict *verdict)
{
	AUTO_MEMORY_REPORT struct memory_report report = {0};
	if (memory_report_init(&report, verdict, &(struct error){0}) < 0) {
		json->no_memory = true;
		return;
	}
	if (!report.has_account && report.retainers.tree.nodes.count == 1)
		return;
	json_t *memory = json_put(json, root, "memory", json_object());
	if (report.has_account) {
		fill_account(json, memory, &report.account);
	} else {
		json_put(json, memory, "resident_bytes", json_null());
		json_put(json, memory, "parts", json_array());
	}
	fill_walk(json, memory, &report.retainers);
}
