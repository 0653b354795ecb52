/*
 * Cycle detection in a graph where each node has at most one successor, such as a wait-for graph:
 * a thread waits for one other thread at most.
 */
#ifndef JDIAG_CORE_CYCLES_H
#define JDIAG_CORE_CYCLES_H

#include <stdbool.h>

#include "core/table.h"

/*
 * `successors[n]` is the node that n points to, or TABLE_NONE. Sets `ends[n]` to the node where
 * the path from n ends: a node with no successor, or one node of the cycle that the path runs into.
 * All paths into one cycle get the same end, which is where the path from the lowest node enters
 * it. So each cycle has exactly one node that is its own end and has a successor.
 *
 * Both arrays have `count` elements. Takes linear time, and returns whether there is a cycle.
 */
bool cycles_find(const uint32_t *successors, uint32_t count, uint32_t *ends);

#endif
