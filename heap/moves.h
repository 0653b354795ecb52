/* What a heap walk does about objects that the collector moves, or the program replaces, while it
 * runs. */
#ifndef JDIAG_HEAP_MOVES_H
#define JDIAG_HEAP_MOVES_H

#include "heap/sampler.h"
#include "heap/search.h"

/* Finds the objects of the current path again. Returns how many references are lost with the
 * others. */
uint64_t moves_recover_search(struct search *search);

/*
 * A queue links a node that it has given out to itself, and a hash map empties its old table. So
 * for such a last level, this reads again the reference that led to it, and follows that if it has
 * changed.
 */
void moves_follow_replacement(struct search *search);

/*
 * A reference to a marked address is no second path if another object has moved there. So this
 * drops those that now lead to an object of another class. With `many_moved`, it drops all that
 * span a collection.
 */
void moves_drop_false_edges(struct heap_graph *graph, struct subgraph *subgraph, bool many_moved);

/*
 * An object that moves after it was searched can be searched again at its new address. Its
 * references then look like second paths. This drops them, and returns whether there were any.
 */
bool moves_drop_repeated_edges(struct heap_graph *graph, struct subgraph *subgraph);

/* The share of the sampled bytes that are not where they were. `bytes` is their total. */
double moves_share_moved(struct heap_graph *graph, const struct subgraph *subgraph,
			 const struct sampler *sampler, uint64_t bytes);

#endif
