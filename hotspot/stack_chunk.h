/*
 * The frames that a virtual thread has in the heap (JDK 21+): all of them while it is unmounted,
 * and the older ones while it runs. They lie in a chain of StackChunk objects.
 */
#ifndef JDIAG_HOTSPOT_STACK_CHUNK_H
#define JDIAG_HOTSPOT_STACK_CHUNK_H

#include "hotspot/objects.h"
#include "hotspot/walk.h"

/* Where the frames begin. While this stays the same, so do they. */
struct stack_chunk_top {
	uint64_t chunk;
	uint64_t sp;
};

struct stack_chunk_top stack_chunk_top_of(struct objects *objects, uint64_t continuation);

/*
 * Appends the frames to `walk`, and their monitors as plain addresses, and sets its `end`. Each
 * chunk is copied to `room`, which is wiped again.
 */
void stack_chunk_walk(struct objects *objects, uint64_t chunk, uint8_t *buffer, size_t buffer_bytes,
		      struct walk *walk);

#endif
