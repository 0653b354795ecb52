/*
 * The heap of a running JVM as a heap graph. Objects are their addresses. It reads class pointers,
 * lengths and references, and of other values only those that heap/ asks for by name.
 */
#ifndef JDIAG_HOTSPOT_HEAP_LIVE_GRAPH_H
#define JDIAG_HOTSPOT_HEAP_LIVE_GRAPH_H

#include "heap/graph.h"
#include "hotspot/objects.h"

struct live_graph;

/* Borrows `objects`. `cache_bytes` is a power of two. NULL for lack of memory. */
struct live_graph *live_graph_create(struct objects *objects, uint64_t expected_bytes,
				     size_t cache_bytes);
void live_graph_destroy(struct live_graph *live);

struct heap_graph *live_graph_base(struct live_graph *live);

/* Makes the next root the first, for another walk. */
void live_graph_rewind(struct live_graph *live);

/* After objects may have moved: forgets what was read of the heap. */
void live_graph_refresh(struct live_graph *live);

#endif
