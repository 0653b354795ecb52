/*
 * Walks the frames that a virtual thread keeps in the heap, in a chain of StackChunk objects (JDK
 * 21+). These are all of its frames while it is unmounted, and the older ones while it runs.
 */
#ifndef JDIAG_HOTSPOT_STACK_CHUNK_H
#define JDIAG_HOTSPOT_STACK_CHUNK_H

#include "hotspot/objects.h"
#include "hotspot/walk_result.h"

/* The top of a continuation's frames in the heap. If it is unchanged, so are the frames. */
struct stack_chunk_top {
	uint64_t chunk;
	uint64_t sp;
};

struct stack_chunk_top stack_chunk_top_of(struct objects *objects, uint64_t continuation);

/*
 * Appends the frames to `walk`, with their monitors as decoded addresses, and sets `walk->end`.
 * Each chunk is copied to `buffer`, which is wiped afterwards.
 */
void stack_chunk_walk(struct objects *objects, uint64_t chunk, uint8_t *buffer, size_t buffer_bytes,
		      struct walk *walk);

#endif
