/* The collector that decides when to walk the heap, and records the first and the last walk. */
#ifndef JDIAG_COLLECTORS_MEMORY_HEAP_WALK_H
#define JDIAG_COLLECTORS_MEMORY_HEAP_WALK_H

#include "collectors/session/session.h"

extern const struct collector heap_walk_collector;

#endif
