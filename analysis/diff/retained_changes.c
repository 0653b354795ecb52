#include "analysis/diff/retained_changes.h"

#include <sys/param.h>

#include "analysis/memory/retention_names.h"
#include "analysis/memory/walk_noise.h"
#include "core/clock.h"

/* To be listed, a retainer must change by this part of itself, and of the whole. */
#define MIN_GROWTH 0.1
#define MIN_SHARE 0.01
#define MIN_RESOURCES 10 /* two runs of one program differ by a few */

/* To be a warning, it must also grow by this much. Caches and pools make smaller differences. */
#define WARNING_SHARE 0.05
#define WARNING_BYTES 10e6
#define WARNING_RESOURCES 100
#define CRITICAL_SHARE 0.5

#define MARGIN_PER_NOISE (1.96 / 3)

/* A model whose last walk is that of one side, and whose first walk is that of the other. */
struct two_walks {
	struct model model;
	stack_id *of_node;  /* by node of the call tree */
	struct table nodes; /* by stack_id less 1: its node of the call tree */
};

static void two_walks_deinit(struct two_walks *walks)
{
	model_deinit(&walks->model);
	free(walks->of_node);
	table_deinit(&walks->nodes);
}

static string_id copy_text(struct model *into, const struct model *from, string_id id)
{
	const struct string *string = strings_get(&from->strings, id);
	return strings_intern(&into->strings, string->kind, string->text, string->length);
}

/* The call tree says which paths of the two sides are the same. */
static stack_id copy_path(struct two_walks *walks, const struct profile_pair_source *source,
			  stack_id path)
{
	const struct model *from = source->analysis->model;
	struct model *into = &walks->model;
	stack_id steps[RETENTION_MAX_DEPTH], copy = 0;
	size_t count = retention_steps(from, path, steps);
	for (size_t i = 0; i < count; i++) {
		uint32_t node = source->of_stack[steps[i]];
		if (!walks->of_node[node]) {
			const struct frame *old =
				model_frame(from, model_stack(from, steps[i])->frame);
			const struct frame frame = {old->kind,
						    copy_text(into, from, old->class_name),
						    .name = copy_text(into, from, old->name)};
			walks->of_node[node] =
				model_push_frame(into, copy, model_intern_frame(into, &frame));
			if (walks->of_node[node] > walks->nodes.count)
				table_append(&walks->nodes, &node);
		}
		copy = walks->of_node[node];
	}
	return copy;
}

static void copy_walk(struct two_walks *walks, const struct profile_pair_source *source,
		      enum profile_kind compared, bool as_first)
{
	const struct model *from = source->analysis->model;
	for (uint32_t i = 0; i < from->samples.count; i++) {
		const struct sample *old = model_sample(from, i);
		if (!profile_kinds[old->profile].is_heap_walk ||
		    profile_is_of_first_walk(old->profile) != profile_is_of_first_walk(compared))
			continue;
		const struct sample sample = {
			.time_ns = as_first ? 0 : NS_PER_SECOND,
			.weight = old->weight,
			.count = old->count,
			.stack = copy_path(walks, source, old->stack),
			.subject = copy_text(&walks->model, from, old->subject),
			.profile = (uint8_t)profile_of_walk(old->profile, as_first),
		};
		walks->model.profiles[sample.profile] = (struct profile){
			.taken = true, .interval = from->profiles[old->profile].interval};
		model_add_sample(&walks->model, &sample);
	}
}

struct comparison {
	const struct profile_pair *pair;
	const struct call_tree *tree;
	const struct two_walks *walks;
	const struct retention_tree *retention;
	enum side larger; /* the side on which the changes are larger */
	bool may_warn;
	struct strings *texts;
	struct table *changes;
	uint32_t room;
};

/* Whether a size has grown enough to be listed, and by how much of the whole. */
static double listed_share(int64_t size, int64_t growth, double whole)
{
	double share = (double)growth / MAX(whole, 1);
	return share >= MIN_SHARE && (double)growth >= MIN_GROWTH * (double)(size - growth) ? share
											    : 0;
}

static enum severity severity_of(const struct retainer *retainer, double share, bool is_resource)
{
	bool is_large = (double)retainer->growth_bytes >= WARNING_BYTES ||
			(is_resource && retainer->growth_objects >= WARNING_RESOURCES);
	if (!is_large || share < WARNING_SHARE)
		return SEVERITY_NOTE;
	return share >= CRITICAL_SHARE && !is_resource ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

static void add_change(struct comparison *comparison, const struct retainer_group *group,
		       const struct retainer *retainer, unsigned kind)
{
	const struct retainer *total = &group->total;
	bool is_resource = kind != RETENTION_HEAP;
	int64_t most_bytes = MAX(total->bytes, total->bytes - total->growth_bytes);
	int64_t most_objects = MAX(total->objects, total->objects - total->growth_objects);
	double share = most_bytes ? listed_share(retainer->bytes, retainer->growth_bytes,
						 (double)most_bytes)
				  : listed_share(retainer->objects, retainer->growth_objects,
						 (double)most_objects);
	if (share <= 0 || !comparison->room ||
	    (is_resource && retainer->growth_objects < MIN_RESOURCES &&
	     (double)retainer->growth_bytes < WARNING_BYTES))
		return;

	const struct model *model = &comparison->walks->model;
	const uint32_t *node =
		table_row(&comparison->walks->nodes, retainer_owner(model, retainer) - 1);
	struct method_change change = {
		comparison->pair, node ? call_tree_node(comparison->tree, *node)->callee : 0,
		.share = share, .resource = is_resource ? resource_kind_name(kind) : NULL};
	int64_t level = is_resource ? retainer->objects : retainer->bytes;
	int64_t other = level - (is_resource ? retainer->growth_objects : retainer->growth_bytes);
	change.levels[comparison->larger] = (double)level;
	change.levels[!comparison->larger] = (double)other;
	change.resource_bytes[comparison->larger] = retainer->bytes;
	change.resource_bytes[!comparison->larger] = retainer->bytes - retainer->growth_bytes;
	change.margin =
		MARGIN_PER_NOISE *
		(is_resource ? walk_noise_of_resource(most_objects)
			     : retention_node(comparison->retention, retainer->node)->noise_bytes);
	if (comparison->may_warn)
		change.severity = severity_of(retainer, share, is_resource);

	AUTO_BUFFER struct buffer path = {0};
	retainer_append_path(model, retainer, &path);
	change.retainer =
		strings_get(comparison->texts, strings_intern(comparison->texts, STRING_TRUSTED,
							      buffer_text(&path), path.length))
			->text;
	table_append(comparison->changes, &change);
	comparison->room--;
}

static int compare(struct comparison *comparison,
		   const struct profile_pair_source sources[SIDE_COUNT], struct error *err)
{
	__attribute__((cleanup(two_walks_deinit))) struct two_walks walks = {
		.of_node = calloc(comparison->tree->nodes.count, sizeof(stack_id)),
		.nodes = table_of(sizeof(uint32_t), 0, STACKS_MAX_ROWS)};
	model_init(&walks.model);
	if (!walks.of_node)
		return error_no_memory(err);
	enum profile_kind profile = comparison->pair->profile;
	copy_walk(&walks, &sources[comparison->larger], profile, false);
	copy_walk(&walks, &sources[!comparison->larger], profile, true);
	if (model_overflow(&walks.model) || walks.nodes.overflow)
		return error_set(err, ERROR_LIMIT, "compare smaller files",
				 "the two heap walks together have too many paths");
	AUTO_RETAINERS struct retainers retainers = {0};
	if (retainers_init(&retainers, &walks.model, err) < 0)
		return -1;

	comparison->walks = &walks;
	comparison->retention = &retainers.tree;
	for (unsigned kind = 0; kind <= RETENTION_HEAP; kind++) {
		const struct retainer_group *group =
			kind == RETENTION_HEAP ? &retainers.heap : &retainers.resources[kind];
		for (size_t i = 0; (kind != RETENTION_HEAP) == profile_is_of_resources(profile) &&
				   i < group->growing.count;
		     i++)
			add_change(comparison, group, &group->growing.rows[i], kind);
	}
	comparison->walks = NULL;
	comparison->retention = NULL;
	return 0;
}

int retained_changes_find(const struct profile_pair *pair,
			  const struct profile_pair_source sources[SIDE_COUNT],
			  struct strings *texts, struct table *changes, struct error *err)
{
	/* What seems to grow may only have been missed by a walk that was cut short. */
	bool is_whole =
		!model_walk_is_estimate(sources[SIDE_BEFORE].analysis->model, pair->profile);
	for (enum side larger = 0; larger < SIDE_COUNT; larger++) {
		struct comparison comparison = {pair,
						sources->tree,
						.larger = larger,
						.may_warn = larger == SIDE_AFTER && is_whole,
						.texts = texts,
						.changes = changes,
						.room = ATTRIBUTION_MAX_CHANGES};
		if (compare(&comparison, sources, err) < 0)
			return -1;
	}
	return texts->rows.overflow ? error_no_memory(err) : 0;
}
