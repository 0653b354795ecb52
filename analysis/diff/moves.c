#include "analysis/diff/moves.h"

#include <sys/param.h>

/* Of a method's level. Whatever more it has is then found in its callers or its callees. */
#define LEAST_MOVED 0.25

struct sum {
	double levels[SIDE_COUNT];
	double moved;
};

/* A call between two methods that both sides have, through any that only one has. */
struct edge {
	uint32_t caller;
	uint32_t callee;
	double levels[SIDE_COUNT];
	double indirect[SIDE_COUNT];
};

struct survey {
	const struct calls *calls;
	struct sum *nodes;
	struct sum *methods;
	uint32_t *callers; /* by node: the nearest that both sides have, or 0 */
};

static bool is_common(const struct survey *survey, uint32_t node)
{
	if (!node)
		return true;
	const double *levels = survey->methods[calls_node(survey->calls, node)->callee].levels;
	return levels[SIDE_BEFORE] > 0 && levels[SIDE_AFTER] > 0;
}

static void add_up(struct survey *survey, const struct ledger *ledger)
{
	const struct entry *entry;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; (entry = table_row(&ledger->entries, i)); i++)
			survey->nodes[entry->node].levels[side] = entry->pair.sides[side].level;
		for (uint32_t node = survey->calls->nodes.count - 1; node; node--) {
			const struct call_path *call = calls_node(survey->calls, node);
			survey->nodes[call->parent].levels[side] +=
				survey->nodes[node].levels[side];
			survey->methods[call->callee].levels[side] +=
				survey->nodes[node].levels[side];
		}
	}
}

static struct edge *edge_to(const struct survey *survey, struct table *edges, uint32_t node)
{
	struct edge key = {.caller = survey->callers[node],
			   .callee = calls_node(survey->calls, node)->callee};
	return is_common(survey, node) ? table_row(edges, table_intern(edges, &key)) : NULL;
}

static void join(struct survey *survey, struct table *edges)
{
	for (uint32_t node = 1; node < survey->calls->nodes.count; node++) {
		uint32_t parent = calls_node(survey->calls, node)->parent;
		bool is_direct = is_common(survey, parent);
		survey->callers[node] = is_direct && parent
						? calls_node(survey->calls, parent)->callee
						: survey->callers[parent];
		struct edge *edge = edge_to(survey, edges, node);
		for (enum side side = 0; edge && side < SIDE_COUNT; side++) {
			edge->levels[side] += survey->nodes[node].levels[side];
			edge->indirect[side] += is_direct ? 0 : survey->nodes[node].levels[side];
		}
	}
}

/* What goes through one side's own methods has moved, but for what the whole edge has grown by. */
static void trace(struct survey *survey, struct table *edges)
{
	for (uint32_t node = survey->calls->nodes.count - 1; node; node--) {
		const struct call_path *call = calls_node(survey->calls, node);
		struct sum *sum = &survey->nodes[node];
		survey->methods[call->callee].moved += sum->moved;
		if (is_common(survey, call->parent))
			continue;
		const struct edge *edge = edge_to(survey, edges, node);
		for (enum side side = 0; edge && side < SIDE_COUNT; side++) {
			double growth = MAX(edge->levels[side] - edge->levels[!side], 0);
			if (edge->indirect[side] > growth)
				sum->moved +=
					sum->levels[side] * (1 - growth / edge->indirect[side]);
		}
		survey->nodes[call->parent].moved += sum->moved;
	}
}

int moves_find(const struct calls *calls, const struct ledger *ledger, bool *is_moved,
	       struct error *err)
{
	AUTO_FREE struct sum *nodes = calloc(calls->nodes.count, sizeof *nodes);
	AUTO_FREE struct sum *methods = calloc(calls->callees.count, sizeof *methods);
	AUTO_FREE uint32_t *callers = calloc(calls->nodes.count, sizeof *callers);
	AUTO_TABLE struct table edges =
		table_of(sizeof(struct edge), offsetof(struct edge, levels), calls->nodes.count);
	if (!nodes || !methods || !callers)
		return error_no_memory(err);
	struct survey survey = {calls, nodes, methods, callers};
	add_up(&survey, ledger);
	join(&survey, &edges);
	trace(&survey, &edges);
	for (uint32_t i = 0; i < calls->callees.count; i++)
		is_moved[i] = methods[i].moved > LEAST_MOVED * (methods[i].levels[SIDE_BEFORE] +
								methods[i].levels[SIDE_AFTER]);
	return edges.overflow ? error_no_memory(err) : 0;
}
