#include "analysis/memory/retention_tree.h"

#include <math.h>
#include <string.h>

#include "core/cleanup.h"

#define SAMPLES_PER_WALK 16000
#define NOISE_SIGMAS 3

#define ON_A_PATH UINT32_MAX

/* The objects of one class at one node. */
struct class_total {
	uint32_t node;
	string_id class_name;
	struct retained amount;
};

struct child_order {
	int64_t bytes;
	uint32_t node;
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

static void choose_own_classes(struct retention_tree *tree, const struct table *classes)
{
	const struct class_total *total;
	for (uint32_t i = 0; (total = table_row(classes, i)); i++) {
		struct retention_node *node = node_at(tree, total->node);
		const struct frame *frame = retention_frame(tree, total->node);
		bool is_chosen = frame->kind == FRAME_ELEMENT
					 ? strcmp(model_text(tree->model, frame->class_name),
						  model_text(tree->model, total->class_name)) == 0
					 : total->amount.bytes > node->own.bytes;
		if (is_chosen) {
			node->own_class = total->class_name;
			node->own = total->amount;
		}
	}
}

static bool is_estimate(const struct model *model, enum profile_kind kind)
{
	return strcmp(model_text(model, model->profiles[kind].engine), ENGINE_HEAP_ESTIMATE) == 0;
}

static int add_samples(struct retention_tree *tree, const uint32_t *nodes, struct error *err)
{
	const struct model *model = tree->model;
	AUTO_TABLE struct table classes = table_of(
		sizeof(struct class_total), offsetof(struct class_total, amount), SAMPLES_MAX_ROWS);
	const struct sample *last = NULL, *first = NULL;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (!profile_kinds[sample->profile].is_heap_walk)
			continue;
		struct retention_node *node = node_at(tree, nodes[sample->stack]);
		const struct retained amount = {sample->weight, sample->count};
		if (sample->profile == PROFILE_RETAINED) {
			const struct class_total key = {.node = nodes[sample->stack],
							.class_name = sample->subject};
			struct class_total *total =
				table_row(&classes, table_intern(&classes, &key));
			if (!total)
				return error_no_memory(err);
			add(&total->amount, amount);
			add(&node->now[RETENTION_HEAP], amount);
			last = sample;
		} else if (sample->profile == PROFILE_RETAINED_BEFORE) {
			add(&node->before[RETENTION_HEAP], amount);
			first = sample;
		} else {
			enum resource_kind kind =
				resource_named(model_text(model, sample->subject));
			if (kind != RESOURCE_KIND_COUNT)
				add(sample->profile == PROFILE_RESOURCES ? &node->now[kind]
									 : &node->before[kind],
				    amount);
		}
	}
	choose_own_classes(tree, &classes);
	tree->has_walk = last;
	tree->is_estimate = last && is_estimate(model, PROFILE_RETAINED);
	if (first && last && first->time_ns >= 0 && first->time_ns < last->time_ns &&
	    !tree->is_estimate && !is_estimate(model, PROFILE_RETAINED_BEFORE))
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

static int smallest_first(const void *left, const void *right)
{
	const struct child_order *a = left, *b = right;
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? -1 : 1;
	return (a->node < b->node) - (a->node > b->node);
}

static int link_children(struct retention_tree *tree, struct error *err)
{
	AUTO_FREE struct child_order *order = calloc(tree->nodes.count, sizeof *order);
	if (!order)
		return error_no_memory(err);
	for (uint32_t i = 0; i < tree->nodes.count; i++)
		order[i] = (struct child_order){node_at(tree, i)->now[RETENTION_HEAP].bytes, i};
	qsort(order + 1, tree->nodes.count - 1, sizeof *order, smallest_first);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		struct retention_node *node = node_at(tree, order[i].node);
		node->next_sibling = node_at(tree, node->parent)->first_child;
		node_at(tree, node->parent)->first_child = order[i].node;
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
	return link_children(tree, err);
}

void retention_tree_deinit(struct retention_tree *tree)
{
	table_deinit(&tree->nodes);
}

double retention_sample_bytes(const struct retention_tree *tree)
{
	return (double)node_at(tree, 0)->now[RETENTION_HEAP].bytes / SAMPLES_PER_WALK;
}

/* The number of samples on a path has a variance of at most its mean. */
double retention_noise_bytes(int64_t first_bytes, int64_t second_bytes, int64_t heap_bytes)
{
	double sample_bytes = (double)heap_bytes / SAMPLES_PER_WALK;
	return NOISE_SIGMAS *
	       sqrt(((double)first_bytes + (double)second_bytes + sample_bytes) * sample_bytes);
}
