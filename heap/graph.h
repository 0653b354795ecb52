/*
 * A Java heap as a graph of objects, from a live JVM or from a heap dump. An object is a non-zero
 * number that the source chooses, such as its address. The walk does not trust the graph.
 */
#ifndef JDIAG_HEAP_GRAPH_H
#define JDIAG_HEAP_GRAPH_H

#include "heap/schema.h"

#define HEAP_EDGES_AT_ONCE 64
#define HEAP_OBJECT_MAX_BYTES (UINT64_C(1) << 35) /* more than the longest long[] */
#define SLOT_UNKNOWN UINT32_MAX

struct heap_edge {
	uint64_t object; /* never 0: null references are left out */
	heap_field_id field;
	uint32_t slot; /* reading from this slot gives this edge first */
};

/* An object's references are in numbered slots. A Class object has its static fields there. */
struct heap_object {
	heap_class_id class;
	uint32_t edge_count;
	uint32_t next_slot; /* where to read on; 0 if there are no more references */
	uint64_t bytes;	    /* its shallow size in the JVM */
	struct heap_edge edges[HEAP_EDGES_AT_ONCE];
};

/* A source has this as its first member. */
struct heap_graph {
	struct heap_schema schema;

	/*
	 * Two objects always differ after a right shift by this. The walk needs one bit for each
	 * such value, in the ranges that have objects.
	 */
	unsigned object_shift;
	uint64_t expected_bytes; /* about the size of all objects; 0 if not known */

	/*
	 * Gives the root at `*position`, which starts at 0, and advances that. Returns false at the
	 * end. `field` is a HEAP_ROOT_ constant, and the roots come in the order of those.
	 */
	bool (*next_root)(struct heap_graph *graph, uint64_t *position, struct heap_edge *root);

	/* Reads an object and its references from `first_slot` on. Fails if there is no object. */
	bool (*read)(struct heap_graph *graph, uint64_t object, uint32_t first_slot,
		     struct heap_object *out);

	/*
	 * Reads one field by name: a number, or for a reference the object. Fails if it is not
	 * known. The walk asks only for a few fields of the JDK's classes: see resources.c.
	 */
	bool (*read_field)(struct heap_graph *graph, uint64_t object, const char *name,
			   int64_t *value);

	/*
	 * Returns `object`, unless there is a sign that it has moved. Then it gives a guess of
	 * where it is, or 0. NULL if the source knows no such signs.
	 */
	uint64_t (*forward)(struct heap_graph *graph, uint64_t object);

	/* Makes the next read of the object's fields a fresh one. NULL if the heap cannot change.
	 */
	void (*forget)(struct heap_graph *graph, uint64_t object);
};

/* graph->read, which also fails for a result that makes no sense. */
static inline bool heap_graph_read(struct heap_graph *graph, uint64_t object, uint32_t first_slot,
				   struct heap_object *out)
{
	return graph->read(graph, object, first_slot, out) && out->class &&
	       out->class < graph->schema.classes.count && out->bytes <= HEAP_OBJECT_MAX_BYTES &&
	       (!out->next_slot || out->next_slot > first_slot);
}

#endif
