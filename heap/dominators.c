#include "heap/dominators.h"

#include "core/cleanup.h"

/*
 * The best path has the fewest fields. A callback refers to what it captured, and an object to its
 * class, but neither is the owner.
 */
#define COST_INTERNAL 1
#define COST_FIELD 4
#define COST_CAPTURE 24
#define COST_CLASS 200

static uint32_t cost_of(const struct heap_schema *schema, const struct subgraph_edge *edge)
{
	if (edge->field == HEAP_EDGE_CLASS)
		return COST_CLASS;
	if (heap_schema_field(schema, edge->field)->is_capture)
		return COST_CAPTURE;
	return heap_schema_field(schema, edge->field)->role == FIELD_PLAIN ? COST_FIELD
									   : COST_INTERNAL;
}

/* Skew-binary jump pointers: E. W. Myers, "An applicative random-access stack", 1983. */
static void link_to_parent(struct dominator *of, vertex_id id)
{
	const struct dominator *parent = &of[of[id].parent], *jump = &of[parent->jump];
	of[id].depth = parent->depth + 1;
	of[id].jump = parent->depth - jump->depth == jump->depth - of[jump->jump].depth
			      ? jump->jump
			      : of[id].parent;
}

static vertex_id at_depth(const struct dominator *of, vertex_id id, uint32_t depth)
{
	while (of[id].depth > depth)
		id = of[of[id].jump].depth >= depth ? of[id].jump : of[id].parent;
	return id;
}

static vertex_id common_dominator(const struct dominator *of, vertex_id one, vertex_id other)
{
	one = at_depth(of, one, of[other].depth);
	other = at_depth(of, other, of[one].depth);
	while (one != other) {
		bool jumps = of[one].jump != of[other].jump;
		one = jumps ? of[one].jump : of[one].parent;
		other = jumps ? of[other].jump : of[other].parent;
	}
	return one;
}

static void apply_edge(struct dominator *of, const struct subgraph *subgraph,
		       const struct heap_schema *schema, uint32_t index)
{
	const struct subgraph_edge *edges = subgraph->edges.rows, *edge = &edges[index];
	struct dominator *to = &of[edge->to];
	uint32_t cost = of[edge->from].cost + cost_of(schema, edge);
	if (!to->cost) {
		*to = (struct dominator){edge->from, .best_edge = index, .other_edge = TABLE_NONE,
					 .cost = cost};
		return;
	}
	to->parent = common_dominator(of, to->parent, edge->from);
	if (cost < to->cost) {
		to->other_edge = to->best_edge;
		to->best_edge = index;
		to->cost = cost;
	} else if (to->other_edge == TABLE_NONE ||
		   cost < of[edges[to->other_edge].from].cost +
				   cost_of(schema, &edges[to->other_edge])) {
		to->other_edge = index;
	}
}

/* With no cycles, a vertex's dominator is the common one of all that refer to it. */
bool dominators_init(struct dominators *dominators, const struct subgraph *subgraph,
		     const struct heap_schema *schema)
{
	uint32_t count = subgraph->vertices.count, edge_count = subgraph->edges.count;
	const struct subgraph_edge *edges = subgraph->edges.rows;
	*dominators = (struct dominators){calloc(count, sizeof *dominators->of),
					  calloc(count, sizeof *dominators->order), 1};

	/* The edges from each vertex form a list. Its links are indexes plus 1. */
	AUTO_FREE uint32_t *first = calloc(count, sizeof *first);
	AUTO_FREE uint32_t *next = calloc(edge_count + 1, sizeof *next);
	AUTO_FREE uint32_t *waiting = calloc(count, sizeof *waiting);
	if (!dominators->of || !dominators->order || !first || !next || !waiting)
		return false;

	/* A local variable is no second path to what another one reaches through fields. */
	AUTO_FREE bool *is_in_field = calloc(count, sizeof *is_in_field);
	for (uint32_t i = 0; is_in_field && i < edge_count; i++)
		is_in_field[edges[i].to] |= edges[i].field != HEAP_ROOT_STACK;
	for (uint32_t i = edge_count; i--;) {
		if (edges[i].field == HEAP_ROOT_STACK && is_in_field && is_in_field[edges[i].to])
			continue;
		next[i] = first[edges[i].from];
		first[edges[i].from] = i + 1;
		waiting[edges[i].to]++;
	}

	for (uint32_t done = 0; done < dominators->count; done++) {
		for (uint32_t link = first[dominators->order[done]]; link; link = next[link - 1]) {
			vertex_id to = edges[link - 1].to;
			apply_edge(dominators->of, subgraph, schema, link - 1);
			if (--waiting[to] == 0) {
				link_to_parent(dominators->of, to);
				dominators->order[dominators->count++] = to;
			}
		}
	}
	return true;
}

void dominators_deinit(struct dominators *dominators)
{
	free(dominators->of);
	free(dominators->order);
	*dominators = (struct dominators){0};
}
