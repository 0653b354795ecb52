/*
 * The part of a heap that a walk remembers: the sampled objects, the objects through which the
 * depth-first search came to them, and other references that lead to any of these. References back
 * to an object that is still being searched are left out, so it has no cycles.
 */
#ifndef JDIAG_HEAP_SUBGRAPH_H
#define JDIAG_HEAP_SUBGRAPH_H

#include "heap/graph.h"

#define SUBGRAPH_MAX_VERTICES (1U << 19)
#define SUBGRAPH_MAX_EDGES (1U << 20)
#define SUBGRAPH_FILTER_BITS 22

/* Vertices are numbered in the order of the search. Vertex 0 is above all GC roots. */
typedef uint32_t vertex_id;

struct vertex {
	uint64_t object;
	heap_class_id class;
	vertex_id meeting;   /* where the known paths to it part */
	heap_field_id alias; /* a named field that refers to it, but is no edge of the subgraph */
	uint8_t is_open;     /* it is on the search's current path */
	uint8_t is_lru_map;
	uint8_t extra_edges;
	uint8_t distance; /* how many references lie between it and a sample's path */
};

struct subgraph_edge {
	vertex_id from, to;
	heap_field_id field : 31;
	uint32_t spans_collection : 1; /* objects may have moved between finding its two ends */
	uint32_t slot; /* for a second path, its slot in the object of `from`; else SLOT_UNKNOWN */
};

struct vertex_of_object {
	uint64_t object;
	vertex_id vertex;
};

struct subgraph {
	unsigned object_shift; /* as in the heap graph */
	vertex_id first_since_collection;
	struct table vertices;
	struct table edges;
	struct table open;				    /* vertex_id, in ascending order */
	struct table objects;				    /* struct vertex_of_object */
	uint64_t filter[(1U << SUBGRAPH_FILTER_BITS) / 64]; /* a Bloom filter of `objects` */
};

/* The struct must be zeroed. Fails for lack of memory. */
bool subgraph_init(struct subgraph *subgraph, unsigned object_shift);
void subgraph_deinit(struct subgraph *subgraph);

static inline struct vertex *subgraph_vertex(const struct subgraph *subgraph, vertex_id id)
{
	return (struct vertex *)subgraph->vertices.rows + id;
}

/* The open vertex at this depth; the root has depth 1. */
static inline vertex_id subgraph_open_at(const struct subgraph *subgraph, uint32_t depth)
{
	return ((const vertex_id *)subgraph->open.rows)[depth - 1];
}

static inline vertex_id subgraph_deepest(const struct subgraph *subgraph)
{
	return subgraph_open_at(subgraph, subgraph->open.count);
}

/* Objects that are close together have their bits close together, for the processor's cache. */
static inline uint32_t subgraph_filter_bit(const struct subgraph *subgraph, uint64_t object)
{
	uint64_t index = object >> subgraph->object_shift;
	return (uint32_t)(index + (index >> SUBGRAPH_FILTER_BITS) * 0x9e3779) %
	       (1U << SUBGRAPH_FILTER_BITS);
}

/* 0 if the object has no vertex. */
static inline vertex_id subgraph_find(const struct subgraph *subgraph, uint64_t object)
{
	uint32_t bit = subgraph_filter_bit(subgraph, object);
	if (!(subgraph->filter[bit / 64] >> bit % 64 & 1))
		return 0;
	const struct vertex_of_object *row =
		table_row(&subgraph->objects, table_find(&subgraph->objects, &object));
	return row ? row->vertex : 0;
}

/* Adds an open vertex, with an edge from `parent`. Returns 0 if there is no room. */
vertex_id subgraph_open(struct subgraph *subgraph, vertex_id parent, const struct heap_edge *edge,
			heap_class_id class);

/* Closes the vertices that are deeper than this. */
void subgraph_close(struct subgraph *subgraph, uint32_t depth);

/* Whether a reference from the current object shows a path that parts earlier than the known ones.
 */
static inline bool subgraph_is_new_path(const struct subgraph *subgraph, vertex_id to)
{
	return !subgraph_vertex(subgraph, subgraph_vertex(subgraph, to)->meeting)->is_open;
}

/* Adds an edge from the deepest open vertex to a closed one. */
void subgraph_add_edge(struct subgraph *subgraph, vertex_id to, heap_field_id field, uint32_t slot);

#endif
