/*
 * The state of a depth-first search of a heap, in bounded memory: the path to the current object,
 * the references that its objects still have to follow, and references that were put off.
 */
#ifndef JDIAG_HEAP_SEARCH_H
#define JDIAG_HEAP_SEARCH_H

#include "heap/marks.h"
#include "heap/subgraph.h"

#define SEARCH_MAX_DEPTH (1U << 16)
#define SEARCH_MAX_PENDING (1U << 18)
#define SEARCH_MAX_DEFERRED (1U << 19)
#define SEARCH_DROPPED_KEPT 1024
#define SEARCH_LINK_BITS (1U << 16)

/* One object of the path. */
struct search_level {
	struct heap_edge edge; /* that led to it; SLOT_UNKNOWN if not from the level before */
	heap_class_id class;
	uint32_t next_slot;  /* after its pending references; 0 if there is none */
	uint32_t pending;    /* the index of its first pending reference */
	uint32_t open_depth; /* of the subgraph, with this level; only for a remembered level */
};

struct deferred_edge {
	uint64_t object;
	heap_field_id field;
	vertex_id parent;
};

enum deferral {
	DEFERRED_FOR_ROOM,
	DEFERRED_SOFT,
	DEFERRED_CLEANER,
	DEFERRED_FINALIZABLE,
	DEFERRAL_COUNT,
};

struct deferred_edges {
	struct table edges;
	uint32_t since_pruning;
};

struct search {
	struct heap_graph *graph;
	struct marks marks;
	struct search_level *levels;
	uint32_t depth;
	uint32_t remembered; /* the levels below this have been offered to the subgraph */
	struct heap_edge *pending;
	uint32_t pending_count;

	struct deferred_edges deferred[DEFERRAL_COUNT];
	uint64_t dropped;    /* references for which `deferred` had no room */
	uint64_t unfinished; /* arrays for which the path had no room */
	uint64_t dropped_sample[SEARCH_DROPPED_KEPT];

	/* The fields that link long lists, by id modulo the size. These are followed last. */
	bool has_links;
	uint64_t links[SEARCH_LINK_BITS / 64];
};

/* The struct must be zeroed. Fails for lack of memory. search_deinit accepts a failed one. */
bool search_init(struct search *search, struct heap_graph *graph, uint64_t max_mark_bytes);
void search_deinit(struct search *search);

static inline bool search_has_marked(struct search *search, uint64_t object)
{
	return marks_has(&search->marks, object >> search->graph->object_shift);
}

static inline bool search_is_link(const struct search *search, heap_field_id field)
{
	return search->links[field % SEARCH_LINK_BITS / 64] >> field % 64 & 1;
}

static inline bool search_is_full(const struct search *search)
{
	return search->depth == SEARCH_MAX_DEPTH ||
	       search->pending_count + HEAP_EDGES_AT_ONCE > SEARCH_MAX_PENDING;
}

/* Puts off a reference, and takes the latest one back. */
void search_defer(struct search *search, enum deferral reason, const struct deferred_edge *edge);
bool search_take_deferred(struct search *search, enum deferral reason, struct deferred_edge *edge);

/*
 * Makes room in a full search, whose levels must all be remembered. It removes levels from the
 * middle of the path, and defers their references.
 */
void search_shorten(struct search *search, const struct subgraph *subgraph);

/* An estimate of how many dropped references led to objects that the search never reached. */
uint64_t search_count_missed(struct search *search);

#endif
