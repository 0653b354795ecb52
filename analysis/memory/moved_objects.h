/*
 * Objects can have another path in the second walk: a thread's stack refers to them for a moment,
 * or the shortest of several paths is a different one. That is not growth. It is a part of
 * retention_tree.c.
 */
#ifndef JDIAG_ANALYSIS_MEMORY_MOVED_OBJECTS_H
#define JDIAG_ANALYSIS_MEMORY_MOVED_OBJECTS_H

#include "analysis/memory/retention_tree.h"

/*
 * Where a class has a new path and has shrunk on others, counts it in `before` at the new path.
 * Paths that both walks have keep all their growth. `nodes` is by stack_id, and the nodes' totals
 * and noise must be complete.
 */
int moved_objects_follow(struct retention_tree *tree, const uint32_t *nodes, struct error *err);

#endif
