#include "analysis/memory/retention_tree.h"

#include <string.h>

#include "analysis/memory/moved_objects.h"
#include "analysis/memory/walk_noise.h"
#include "core/cleanup.h"

/*
 * One sample of a small object stands for many of them, so a count needs a few samples. The total
 * of a class is exact, so the count is also known where most of the class is.
 */
#define COUNT_MIN_SAMPLES 2.5
#define COUNT_MIN_CLASS_SHARE 0.75

#define ON_A_PATH UINT32_MAX
#define EVERY_NODE UINT32_MAX

/* The objects of one class at one node. */
struct class_total {
	uint32_t node;
	string_id class_name;
	struct retained amount;
};

static struct retention_node *node_at(const struct retention_tree *tree, uint32_t index)
{
	return table_row(&tree->nodes, index);
}

const struct retention_node *retention_node(const struct retention_tree *tree, uint32_t index)
{
	return node_at(tree, index);
}

const struct frame *retention_frame(const struct retention_tree *tree, uint32_t index)
{
	return model_frame(tree->model,
			   model_stack(tree->model, node_at(tree, index)->path)->frame);
}

static void add(struct retained *sum, struct retained amount)
{
	sum->bytes += amount.bytes;
	sum->objects += amount.objects;
}

/* Fills `nodes`, which is by stack_id and starts zeroed. */
static void add_nodes(struct retention_tree *tree, uint32_t *nodes)
{
	const struct model *model = tree->model;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (!profile_kinds[sample->profile].is_heap_walk)
			continue;
		for (stack_id at = sample->stack; at && !nodes[at];
		     at = model_stack(model, at)->parent)
			nodes[at] = ON_A_PATH;
	}
	for (stack_id id = 1; id < model_stack_count(model); id++) {
		if (!nodes[id])
			continue;
		uint32_t parent = nodes[model_stack(model, id)->parent];
		const struct retention_node node = {id, parent,
						    .depth = node_at(tree, parent)->depth + 1};
		uint32_t index = node.depth > RETENTION_MAX_DEPTH
					 ? TABLE_NONE
					 : table_append(&tree->nodes, &node);
		nodes[id] = index == TABLE_NONE ? parent : index;
	}
}

static int compare_texts(const struct retention_tree *tree, string_id a, string_id b)
{
	return strcmp(model_text(tree->model, a), model_text(tree->model, b));
}

static bool is_own_class(const struct retention_tree *tree, const struct class_total *total)
{
	const struct retention_node *node = node_at(tree, total->node);
	const struct frame *frame = retention_frame(tree, total->node);
	if (frame->kind == FRAME_ELEMENT)
		return compare_texts(tree, frame->class_name, total->class_name) == 0;
	if (total->amount.bytes != node->own_bytes)
		return total->amount.bytes > node->own_bytes;
	return compare_texts(tree, total->class_name, node->own_class) < 0;
}

static void choose_own_classes(struct retention_tree *tree, const struct table *classes,
			       int64_t heap_bytes)
{
	double sample_bytes = walk_sample_bytes(tree->model, PROFILE_RETAINED, heap_bytes);
	const struct class_total *total;
	for (uint32_t i = 0; (total = table_row(classes, i)); i++) {
		if (total->node == EVERY_NODE || !is_own_class(tree, total))
			continue;
		const struct class_total key = {.node = EVERY_NODE,
						.class_name = total->class_name};
		const struct class_total *all = table_row(classes, table_find(classes, &key));
		double bytes = (double)total->amount.bytes;
		bool is_known = bytes >= COUNT_MIN_SAMPLES * sample_bytes ||
				bytes >= COUNT_MIN_CLASS_SHARE * (double)all->amount.bytes;
		struct retention_node *node = node_at(tree, total->node);
		node->own_class = total->class_name;
		node->own_bytes = total->amount.bytes;
		node->own_count = is_known ? total->amount.objects : 0;
	}
}

static void add_to_class(struct table *classes, uint32_t node, const struct sample *sample)
{
	const struct class_total key = {.node = node, .class_name = sample->subject};
	struct class_total *total = table_row(classes, table_intern(classes, &key));
	if (total)
		add(&total->amount, (struct retained){sample->weight, sample->count});
}

static int add_samples(struct retention_tree *tree, const uint32_t *nodes, struct error *err)
{
	const struct model *model = tree->model;
	AUTO_TABLE struct table classes =
		table_of(sizeof(struct class_total), offsetof(struct class_total, amount),
			 2 * SAMPLES_MAX_ROWS);
	const struct sample *last = NULL, *first = NULL;
	int64_t heap_bytes = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (!profile_kinds[sample->profile].is_heap_walk)
			continue;
		struct retention_node *node = node_at(tree, nodes[sample->stack]);
		*(profile_is_of_first_walk(sample->profile) ? &first : &last) = sample;
		const struct retained amount = {sample->weight, sample->count};
		if (sample->profile == PROFILE_RETAINED) {
			add_to_class(&classes, nodes[sample->stack], sample);
			add_to_class(&classes, EVERY_NODE, sample);
			heap_bytes += sample->weight;
			add(&node->now[RETENTION_HEAP], amount);
			tree->has_walk = true;
		} else if (sample->profile == PROFILE_RETAINED_BEFORE) {
			add(&node->before[RETENTION_HEAP], amount);
		} else {
			enum resource_kind kind =
				resource_named(model_text(model, sample->subject));
			if (kind != RESOURCE_KIND_COUNT)
				add(sample->profile == PROFILE_RESOURCES ? &node->now[kind]
									 : &node->before[kind],
				    amount);
		}
	}
	if (classes.overflow)
		return error_no_memory(err);
	choose_own_classes(tree, &classes, heap_bytes);
	tree->is_estimate = model_walk_is_estimate(model, PROFILE_RETAINED);
	if (first && last && first->time_ns >= 0 && first->time_ns < last->time_ns &&
	    !tree->is_estimate && !model_walk_is_estimate(model, PROFILE_RETAINED_BEFORE))
		tree->interval_ns = last->time_ns - first->time_ns;
	return 0;
}

static void add_to_ancestors(struct retention_tree *tree)
{
	for (uint32_t i = tree->nodes.count - 1; i; i--) {
		const struct retention_node *node = node_at(tree, i);
		struct retention_node *parent = node_at(tree, node->parent);
		for (size_t kind = 0; kind <= RETENTION_HEAP; kind++) {
			add(&parent->now[kind], node->now[kind]);
			add(&parent->before[kind], node->before[kind]);
		}
	}
}

/* Names break ties, so that a live and a stored capture give the same order. */
static int smallest_first(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t a_bytes = node_at(tree, a)->now[RETENTION_HEAP].bytes;
	int64_t b_bytes = node_at(tree, b)->now[RETENTION_HEAP].bytes;
	if (a_bytes != b_bytes)
		return a_bytes < b_bytes ? -1 : 1;
	const struct frame *x = retention_frame(tree, a), *y = retention_frame(tree, b);
	int order = compare_texts(tree, y->class_name, x->class_name);
	order = order ? order : compare_texts(tree, y->name, x->name);
	return order ? order : (int)y->kind - (int)x->kind;
}

static int link_children(struct retention_tree *tree, struct error *err)
{
	AUTO_FREE uint32_t *order = calloc(tree->nodes.count, sizeof *order);
	if (!order)
		return error_no_memory(err);
	for (uint32_t i = 0; i < tree->nodes.count; i++)
		order[i] = i;
	qsort_r(order + 1, tree->nodes.count - 1, sizeof *order, smallest_first, tree);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		struct retention_node *node = node_at(tree, order[i]);
		node->next_sibling = node_at(tree, node->parent)->first_child;
		node_at(tree, node->parent)->first_child = order[i];
	}
	return 0;
}

int retention_tree_init(struct retention_tree *tree, const struct model *model, struct error *err)
{
	*tree = (struct retention_tree){
		model, .nodes = table_of(sizeof(struct retention_node), 0, RETENTION_MAX_NODES)};
	if (table_append(&tree->nodes, &(struct retention_node){0}) == TABLE_NONE)
		return error_no_memory(err);
	if (!model->profiles[PROFILE_RETAINED].taken && !model->profiles[PROFILE_RESOURCES].taken)
		return 0;

	AUTO_FREE uint32_t *nodes = calloc(model_stack_count(model), sizeof *nodes);
	if (!nodes)
		return error_no_memory(err);
	add_nodes(tree, nodes);
	if (add_samples(tree, nodes, err) < 0)
		return -1;
	add_to_ancestors(tree);
	if (tree->interval_ns) {
		walk_noise_fill(tree, nodes);
		if (moved_objects_follow(tree, nodes, err) < 0)
			return -1;
	}
	return link_children(tree, err);
}

void retention_tree_deinit(struct retention_tree *tree)
{
	table_deinit(&tree->nodes);
}
