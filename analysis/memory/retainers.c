#include "analysis/memory/retainers.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/classify/methods.h"
#include "analysis/memory/walk_noise.h"
#include "core/clock.h"
#include "core/text.h"

#define MIN_SHARE 0.01	 /* of the total, to be listed or to count as a branch */
#define LARGE_SHARE 0.05 /* of the total: such a branch is named even among many small ones */
#define NEARLY_ALL 0.9

/* A field has many elements if it has this many for each object that has the field. */
#define MANY_ELEMENTS 32
/* A collection inside the elements of another is the retainer if each has this many elements. */
#define MANY_MORE_ELEMENTS 100

struct search {
	const struct retention_tree *tree;
	unsigned kind;
	bool by_growth;
	double total;
	struct retainer_list *list;
};

static bool is_marker(const struct retention_tree *tree, uint32_t node, const char *name)
{
	const struct frame *frame = retention_frame(tree, node);
	return frame->kind == FRAME_MARKER &&
	       (!name || strcmp(model_text(tree->model, frame->name), name) == 0);
}

static bool is_kind(const struct retention_tree *tree, uint32_t node, enum frame_kind kind)
{
	return node && retention_frame(tree, node)->kind == kind;
}

static bool is_field(const struct retention_tree *tree, uint32_t node)
{
	return is_kind(tree, node, FRAME_FIELD) || is_kind(tree, node, FRAME_STATIC_FIELD);
}

static bool has_bytes(const struct retention_tree *tree, unsigned kind)
{
	return retention_node(tree, 0)->now[kind].bytes > 0;
}

static int64_t heap_bytes(const struct retention_tree *tree, uint32_t node)
{
	return retention_node(tree, node)->now[RETENTION_HEAP].bytes;
}

static int64_t own_count(const struct retention_tree *tree, uint32_t node)
{
	return retention_node(tree, node)->own_count;
}

/* Skips the steps that stand between a collection and its elements. */
static uint32_t contents_of(const struct retention_tree *tree, uint32_t index)
{
	for (uint32_t child; (child = retention_node(tree, index)->first_child); index = child)
		if (heap_bytes(tree, child) <= heap_bytes(tree, index) / 2 ||
		    !(is_kind(tree, child, FRAME_OTHER_FIELD) ||
		      is_marker(tree, child, MARKER_LRU)))
			break;
	return index;
}

/* The node with the main elements of this one. Arrays in a collection have no node of their own. */
static uint32_t main_element(const struct retention_tree *tree, uint32_t index)
{
	if (is_kind(tree, index, FRAME_ELEMENT))
		return index;
	index = contents_of(tree, index);
	const struct retention_node *node = retention_node(tree, index);
	bool has_arrays = text_ends_with(model_text(tree->model, node->own_class), "[]");
	int64_t least_bytes = MAX(heap_bytes(tree, index) / 10, has_arrays ? node->own_bytes : 0);
	for (uint32_t child = node->first_child; child;
	     child = retention_node(tree, child)->next_sibling)
		if (is_kind(tree, child, FRAME_ELEMENT))
			return heap_bytes(tree, child) >= least_bytes ? child : index;
	return index;
}

/* The fields below a FRAME_OTHER_FIELD keep their objects alone again. */
static void find_sharing(const struct retention_tree *tree, struct retainer *retainer)
{
	bool has_own_field = false;
	uint32_t at = retainer->node;
	for (; at && !is_kind(tree, at, FRAME_OTHER_FIELD) && !is_marker(tree, at, MARKER_SHARED);
	     at = retention_node(tree, at)->parent)
		has_own_field |= is_field(tree, at);
	retainer->is_shared = is_kind(tree, at, FRAME_OTHER_FIELD) ? !has_own_field : at != 0;
	if (!retainer->is_shared || (at == retainer->node && is_marker(tree, at, NULL)))
		return;
	if (!is_kind(tree, at, FRAME_OTHER_FIELD))
		for (at = retainer->node; at && !is_kind(tree, at, FRAME_OTHER_FIELD);)
			at = retention_node(tree, at)->first_child;
	retainer->other_field = model_stack(tree->model, retention_node(tree, at)->path)->frame;
}

static bool has_changed(const struct retention_tree *tree, const struct retention_node *node,
			unsigned kind)
{
	const struct retained *now = &node->now[kind], *before = &node->before[kind];
	if (!tree->interval_ns)
		return false;
	const struct retention_node *root = retention_node(tree, 0);
	if (kind == RETENTION_HEAP)
		return fabs((double)(now->bytes - before->bytes)) > node->noise_bytes;
	int64_t count = MAX(root->now[kind].objects, root->before[kind].objects);
	int64_t bytes = MAX(root->now[kind].bytes, root->before[kind].bytes);
	double noise = node == root ? 0 : walk_noise_of_resource(count);
	return fabs((double)(now->objects - before->objects)) > noise ||
	       fabs((double)(now->bytes - before->bytes)) >
		       2 * noise * (double)bytes / (double)MAX(count, 1);
}

/* The heap's sampled count must not stand beside a resource's exact one. */
static void describe_elements(const struct retention_tree *tree, uint32_t element, unsigned kind,
			      struct retainer *retainer)
{
	const struct retention_node *node = retention_node(tree, element);
	bool is_element = is_kind(tree, element, FRAME_ELEMENT);
	if (kind == RETENTION_HEAP) {
		retainer->element_count = node->own_count;
	} else if (is_element && node->now[kind].objects) {
		bool is_the_resource = true;
		for (uint32_t child = node->first_child; child;
		     child = retention_node(tree, child)->next_sibling)
			is_the_resource &= !retention_node(tree, child)->now[kind].objects;
		retainer->element_count = is_the_resource ? node->now[kind].objects : 0;
	} else {
		return;
	}
	if (is_element)
		retainer->element_class = retention_frame(tree, element)->class_name;
	else if (retainer->element_count)
		retainer->element_class = node->own_class;
}

struct retainer retainer_at(const struct retention_tree *tree, uint32_t index, unsigned kind)
{
	const struct retention_node *node = retention_node(tree, index);
	const struct retained *now = &node->now[kind], *total = &retention_node(tree, 0)->now[kind];
	struct retainer retainer = {index, node->path, .bytes = now->bytes, .objects = now->objects,
				    .has_changed = has_changed(tree, node, kind)};
	if (total->bytes)
		retainer.share = (double)now->bytes / (double)total->bytes;
	else if (total->objects)
		retainer.share = (double)now->objects / (double)total->objects;
	if (tree->interval_ns) {
		retainer.growth_bytes = now->bytes - node->before[kind].bytes;
		retainer.growth_objects = now->objects - node->before[kind].objects;
	}
	if (!index)
		return retainer;

	uint32_t element = main_element(tree, index);
	describe_elements(tree, element, kind, &retainer);
	for (uint32_t at = element; at; at = retention_node(tree, at)->parent)
		retainer.is_in_lru_map |= is_marker(tree, at, MARKER_LRU);
	find_sharing(tree, &retainer);
	return retainer;
}

static double weight_of(const struct search *search, uint32_t index)
{
	const struct retention_node *node = retention_node(search->tree, index);
	const struct retained *now = &node->now[search->kind],
			      *before = &node->before[search->kind];
	bool by_bytes = has_bytes(search->tree, search->kind);
	if (!search->by_growth)
		return (double)(by_bytes ? now->bytes : now->objects);
	if (!has_changed(search->tree, node, search->kind))
		return 0;
	return (double)MAX(0,
			   by_bytes ? now->bytes - before->bytes : now->objects - before->objects);
}

static bool is_branch(const struct search *search, uint32_t node)
{
	double weight = weight_of(search, node);
	return weight > 0 && weight >= MIN_SHARE * search->total;
}

static void add_retainer(struct search *search, uint32_t node)
{
	struct retainer_list *list = search->list;
	size_t at = list->count;
	while (at && weight_of(search, list->rows[at - 1].node) < weight_of(search, node))
		at--;
	if (at == RETAINERS_MAX)
		return;
	list->count = MIN(list->count + 1, RETAINERS_MAX);
	memmove(&list->rows[at + 1], &list->rows[at], (list->count - 1 - at) * sizeof *list->rows);
	list->rows[at] = retainer_at(search->tree, node, search->kind);
}

static uint32_t heaviest_child(const struct search *search, uint32_t node)
{
	uint32_t best = 0;
	for (uint32_t child = retention_node(search->tree, node)->first_child; child;
	     child = retention_node(search->tree, child)->next_sibling)
		if (!best || weight_of(search, child) > weight_of(search, best))
			best = child;
	return best;
}

/* Whether nearly all of the node is in much larger collections inside its `count` elements. */
static bool has_larger_collection(const struct search *search, uint32_t node, int64_t count)
{
	double least = NEARLY_ALL * weight_of(search, node);
	for (uint32_t at = heaviest_child(search, node); at && weight_of(search, at) >= least;
	     at = heaviest_child(search, at))
		if (is_field(search->tree, at) &&
		    own_count(search->tree, main_element(search->tree, at)) / MANY_MORE_ELEMENTS >=
			    count)
			return true;
	return false;
}

/* `holders` is how many objects have this field. */
static bool has_many_elements(const struct search *search, uint32_t node, int64_t holders)
{
	const struct retention_tree *tree = search->tree;
	if (!is_field(tree, node) && !is_kind(tree, node, FRAME_ELEMENT))
		return false;
	uint32_t parent = retention_node(tree, node)->parent;
	if (is_kind(tree, node, FRAME_ELEMENT) && is_marker(tree, parent, NULL) &&
	    retention_node(tree, parent)->depth == 1)
		return false; /* the roots themselves: the field that matters is further down */

	/* In a registry of different objects, one of them may hold everything. */
	uint32_t heaviest = heaviest_child(search, contents_of(tree, node));
	bool is_in_one_class = is_field(tree, node) && is_kind(tree, heaviest, FRAME_ELEMENT) &&
			       weight_of(search, heaviest) > weight_of(search, node) / 2;
	int64_t count = own_count(tree, is_in_one_class ? heaviest : main_element(tree, node));
	return count / MANY_ELEMENTS >= holders && !has_larger_collection(search, node, count);
}

/* False if the node is made of many small parts, so that its branches would say less than it. */
static bool is_mostly_branches(const struct search *search, uint32_t node)
{
	double sum = 0, largest = 0;
	for (uint32_t child = retention_node(search->tree, node)->first_child; child;
	     child = retention_node(search->tree, child)->next_sibling) {
		double weight = is_branch(search, child) ? weight_of(search, child) : 0;
		sum += weight;
		largest = MAX(largest, weight);
	}
	if (is_marker(search->tree, node, NULL) && largest >= LARGE_SHARE * search->total)
		return true;
	return sum > weight_of(search, node) / 2;
}

/* Whether the step says no more about the owner than the path before it. */
static bool is_detail(const struct search *search, uint32_t node)
{
	const struct frame *frame = retention_frame(search->tree, node);
	if (frame->kind == FRAME_FIELD)
		return search->kind != RETENTION_HEAP &&
		       methods_is_in_jdk(model_text(search->tree->model, frame->class_name));
	return frame->kind != FRAME_STATIC_FIELD;
}

static bool is_only_branch(const struct search *search, uint32_t node)
{
	const struct retention_tree *tree = search->tree;
	for (uint32_t child = retention_node(tree, retention_node(tree, node)->parent)->first_child;
	     child; child = retention_node(tree, child)->next_sibling)
		if (child != node && is_branch(search, child))
			return false;
	return true;
}

/* A search can end at an element, or inside a socket. The retainer is the field above that. */
static uint32_t owning_field(const struct search *search, uint32_t node)
{
	double most = weight_of(search, node) / NEARLY_ALL;
	for (uint32_t at = node; at && is_detail(search, at) && is_only_branch(search, at);) {
		at = retention_node(search->tree, at)->parent;
		if (weight_of(search, at) > most || is_marker(search->tree, at, MARKER_SHARED))
			break;
		node = is_field(search->tree, at) ? at : node;
	}
	return node;
}

/* The depth is at most RETENTION_MAX_DEPTH. */
// NOLINTNEXTLINE(misc-no-recursion)
static void search_below(struct search *search, uint32_t node, int64_t holders)
{
	if (node &&
	    (has_many_elements(search, node, holders) || !is_mostly_branches(search, node))) {
		add_retainer(search, owning_field(search, node));
		return;
	}
	if (is_kind(search->tree, node, FRAME_ELEMENT))
		holders = MAX(holders, own_count(search->tree, node));
	for (uint32_t child = retention_node(search->tree, node)->first_child; child;
	     child = retention_node(search->tree, child)->next_sibling)
		if (is_branch(search, child))
			search_below(search, child, holders);
}

static void fill_list(const struct retention_tree *tree, unsigned kind, bool by_growth,
		      struct retainer_list *list)
{
	struct search search = {tree, kind, by_growth, .list = list};
	/* What grows in one place must not be hidden by what shrinks in another. */
	for (uint32_t child = retention_node(tree, 0)->first_child; child;
	     child = retention_node(tree, child)->next_sibling)
		search.total += weight_of(&search, child);
	search_below(&search, 0, 1);
}

static void fill_group(const struct retention_tree *tree, unsigned kind,
		       struct retainer_group *group)
{
	group->total = retainer_at(tree, 0, kind);
	fill_list(tree, kind, false, &group->largest);
	fill_list(tree, kind, true, &group->growing);
}

int retainers_init(struct retainers *retainers, const struct model *model, struct error *err)
{
	memset(retainers, 0, sizeof *retainers);
	if (retention_tree_init(&retainers->tree, model, err) < 0)
		return -1;
	fill_group(&retainers->tree, RETENTION_HEAP, &retainers->heap);
	for (unsigned kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
		fill_group(&retainers->tree, kind, &retainers->resources[kind]);
	return 0;
}

void retainers_deinit(struct retainers *retainers)
{
	retention_tree_deinit(&retainers->tree);
}

double retainers_rate(const struct retainers *retainers, int64_t growth)
{
	int64_t interval_ns = retainers->tree.interval_ns;
	return interval_ns ? (double)growth * NS_PER_SECOND / (double)interval_ns : 0;
}
