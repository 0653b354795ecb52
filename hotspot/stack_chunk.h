/*
 * The frames that a virtual thread has in the heap (JDK 21+): all of them while it is unmounted,
 * and the older ones while it runs. They lie in a chain of StackChunk objects.
 */
#ifndef JDIAG_HOTSPOT_STACK_CHUNK_H
#define JDIAG_HOTSPOT_STACK_CHUNK_H

#include "hotspot/objects.h"
#include "hotspot/walk.h"

/* Where the frames begin. While this stays the same, so do they. */
struct frozen_top {
	uint64_t chunk;
	uint64_t sp;
};

struct frozen_top frozen_top_of(struct objects *objects, uint64_t continuation);

/*
 * Appends the frames to `walk`, and their monitors as plain addresses, and sets its `end`. Each
 * chunk is copied to `room`, which is wiped again.
 */
void frozen_walk(struct objects *objects, uint64_t chunk, uint8_t *room, size_t room_bytes,
		 struct walk *walk);

#endif
