#include "analysis/diff/renames.h"

#include <sys/param.h>

/*
 * A method counts as renamed if the other side does this share of its work without it. Any extra
 * cost then shows in its callers or callees.
 */
#define MIN_RENAMED_SHARE 0.25

struct sum {
	double levels[SIDE_COUNT];
	double renamed;
};

/*
 * A call between two methods that both sides have. `indirect` is the part that passes through
 * methods which only one side has.
 */
struct edge {
	uint32_t caller;
	uint32_t callee;
	double levels[SIDE_COUNT];
	double indirect[SIDE_COUNT];
};

struct detector {
	const struct call_tree *tree;
	struct sum *nodes;
	struct sum *methods;
	uint32_t *callers;	    /* by node: the nearest caller that both sides have, or 0 */
	bool *is_called_indirectly; /* by method; no other's edges are needed */
};

static bool is_common(const struct detector *detector, uint32_t node)
{
	if (!node)
		return true;
	const double *levels =
		detector->methods[call_tree_node(detector->tree, node)->callee].levels;
	return levels[SIDE_BEFORE] > 0 && levels[SIDE_AFTER] > 0;
}

static void sum_levels(struct detector *detector, const struct profile_pair *pair)
{
	const struct stack_estimates *entry;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; (entry = table_row(&pair->entries, i)); i++)
			detector->nodes[entry->node].levels[side] =
				entry->estimates.sides[side].level;
		for (uint32_t node = detector->tree->nodes.count - 1; node; node--) {
			const struct call_node *call = call_tree_node(detector->tree, node);
			detector->nodes[call->parent].levels[side] +=
				detector->nodes[node].levels[side];
			detector->methods[call->callee].levels[side] +=
				detector->nodes[node].levels[side];
		}
	}
}

static bool is_sampled(const struct detector *detector, uint32_t node)
{
	const double *levels = detector->nodes[node].levels;
	return levels[SIDE_BEFORE] > 0 || levels[SIDE_AFTER] > 0;
}

static struct edge key_of(const struct detector *detector, uint32_t node)
{
	return (struct edge){.caller = detector->callers[node],
			     .callee = call_tree_node(detector->tree, node)->callee};
}

/* NULL unless a part of the edge is indirect. */
static struct edge *edge_to(const struct detector *detector, struct table *edges, uint32_t node)
{
	struct edge key = key_of(detector, node);
	return detector->is_called_indirectly[key.callee] && is_sampled(detector, node)
		       ? table_row(edges, table_find(edges, &key))
		       : NULL;
}

static void build_edges(struct detector *detector, struct table *edges)
{
	const struct call_tree *tree = detector->tree;
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint32_t parent = call_tree_node(tree, node)->parent;
		if (!is_sampled(detector, node))
			continue;
		bool is_direct = is_common(detector, parent);
		detector->callers[node] = is_direct && parent ? call_tree_node(tree, parent)->callee
							      : detector->callers[parent];
		if (is_direct || !is_common(detector, node))
			continue;
		struct edge key = key_of(detector, node);
		table_intern(edges, &key);
		detector->is_called_indirectly[key.callee] = true;
	}
	for (uint32_t node = 1; edges->count && node < tree->nodes.count; node++) {
		struct edge *edge = edge_to(detector, edges, node);
		bool is_direct = edge && is_common(detector, call_tree_node(tree, node)->parent);
		for (enum side side = 0; edge && side < SIDE_COUNT; side++) {
			edge->levels[side] += detector->nodes[node].levels[side];
			edge->indirect[side] += is_direct ? 0 : detector->nodes[node].levels[side];
		}
	}
}

/*
 * Work that passes through a method which only one side has counts as renamed, except for the
 * amount by which the whole edge has grown.
 */
static void sum_renamed(struct detector *detector, struct table *edges)
{
	for (uint32_t node = detector->tree->nodes.count - 1; node; node--) {
		const struct call_node *call = call_tree_node(detector->tree, node);
		struct sum *sum = &detector->nodes[node];
		detector->methods[call->callee].renamed += sum->renamed;
		if (is_common(detector, call->parent))
			continue;
		const struct edge *edge = edge_to(detector, edges, node);
		for (enum side side = 0; edge && side < SIDE_COUNT; side++) {
			double growth = MAX(edge->levels[side] - edge->levels[!side], 0);
			if (edge->indirect[side] > growth)
				sum->renamed +=
					sum->levels[side] * (1 - growth / edge->indirect[side]);
		}
		detector->nodes[call->parent].renamed += sum->renamed;
	}
}

int renames_find(const struct call_tree *tree, const struct profile_pair *pair, bool *is_renamed,
		 struct error *err)
{
	AUTO_FREE struct sum *nodes = calloc(tree->nodes.count, sizeof *nodes);
	AUTO_FREE struct sum *methods = calloc(tree->methods.count, sizeof *methods);
	AUTO_FREE uint32_t *callers = calloc(tree->nodes.count, sizeof *callers);
	AUTO_FREE bool *is_called_indirectly = calloc(tree->methods.count, sizeof(bool));
	AUTO_TABLE struct table edges =
		table_of(sizeof(struct edge), offsetof(struct edge, levels), tree->nodes.count);
	if (!nodes || !methods || !callers || !is_called_indirectly)
		return error_no_memory(err);
	struct detector detector = {tree, nodes, methods, callers, is_called_indirectly};
	sum_levels(&detector, pair);
	build_edges(&detector, &edges);
	sum_renamed(&detector, &edges);
	for (uint32_t i = 0; i < tree->methods.count; i++)
		is_renamed[i] =
			methods[i].renamed > MIN_RENAMED_SHARE * (methods[i].levels[SIDE_BEFORE] +
								  methods[i].levels[SIDE_AFTER]);
	return edges.overflow ? error_no_memory(err) : 0;
}
