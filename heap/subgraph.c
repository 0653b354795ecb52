#include "heap/subgraph.h"

bool subgraph_init(struct subgraph *subgraph, unsigned object_shift)
{
	subgraph->object_shift = object_shift;
	subgraph->vertices = table_of(sizeof(struct vertex), 0, SUBGRAPH_MAX_VERTICES);
	subgraph->edges = table_of(sizeof(struct subgraph_edge), 0, SUBGRAPH_MAX_EDGES);
	subgraph->open = table_of(sizeof(vertex_id), 0, SUBGRAPH_MAX_VERTICES);
	subgraph->objects =
		table_of(sizeof(struct vertex_of_object), sizeof(uint64_t), SUBGRAPH_MAX_VERTICES);
	return table_append(&subgraph->vertices, &(struct vertex){.is_open = true}) == 0 &&
	       table_append(&subgraph->open, &(vertex_id){0}) == 0;
}

void subgraph_deinit(struct subgraph *subgraph)
{
	table_deinit(&subgraph->vertices);
	table_deinit(&subgraph->edges);
	table_deinit(&subgraph->open);
	table_deinit(&subgraph->objects);
}

vertex_id subgraph_open(struct subgraph *subgraph, vertex_id parent, const struct heap_edge *edge,
			heap_class_id class)
{
	struct vertex vertex = {
		.object = edge->object, .class = class, .meeting = parent, .is_open = true};
	vertex_id id = table_append(&subgraph->vertices, &vertex);
	if (id == TABLE_NONE)
		return 0;
	if (table_append(&subgraph->edges,
			 &(struct subgraph_edge){parent, id, edge->field & INT32_MAX, false,
						 SLOT_UNKNOWN}) == TABLE_NONE) {
		subgraph->vertices.count--;
		return 0;
	}
	if (table_append(&subgraph->open, &id) == TABLE_NONE)
		subgraph_vertex(subgraph, id)->is_open = false;
	table_intern(&subgraph->objects, &(struct vertex_of_object){edge->object, id});
	uint32_t bit = subgraph_filter_bit(subgraph, edge->object);
	subgraph->filter[bit / 64] |= UINT64_C(1) << bit % 64;
	return id;
}

void subgraph_close(struct subgraph *subgraph, uint32_t depth)
{
	for (; subgraph->open.count > depth; subgraph->open.count--)
		subgraph_vertex(subgraph, subgraph_deepest(subgraph))->is_open = false;
}

/* An open vertex that is older than `id` was open when `id` was added, so it is an ancestor. */
static vertex_id deepest_open_ancestor(const struct subgraph *subgraph, vertex_id id)
{
	uint32_t low = 1, high = subgraph->open.count;
	while (low < high) {
		uint32_t middle = high - (high - low) / 2;
		if (subgraph_open_at(subgraph, middle) < id)
			low = middle;
		else
			high = middle - 1;
	}
	return subgraph_open_at(subgraph, low);
}

void subgraph_add_edge(struct subgraph *subgraph, vertex_id to, heap_field_id field, uint32_t slot)
{
	struct vertex *vertex = subgraph_vertex(subgraph, to);
	if (subgraph_is_new_path(subgraph, to))
		vertex->meeting = deepest_open_ancestor(subgraph, to);
	if (vertex->extra_edges < UINT8_MAX)
		vertex->extra_edges++;

	/* Each vertex that is still to come needs room for the edge from its parent. */
	if (subgraph->edges.count - subgraph->vertices.count + 1 <
	    SUBGRAPH_MAX_EDGES - SUBGRAPH_MAX_VERTICES)
		table_append(&subgraph->edges,
			     &(struct subgraph_edge){subgraph_deepest(subgraph), to,
						     field & INT32_MAX,
						     to < subgraph->first_since_collection, slot});
}
