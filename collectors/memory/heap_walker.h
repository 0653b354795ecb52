/*
 * One walk of a live heap, in short slices, while the garbage collector may move its objects. It
 * continues after a collection where it can, and starts again if too much has moved.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_HEAP_WALKER_H
#define JDIAG_COLLECTORS_MEMORY_HEAP_WALKER_H

#include "heap/walk.h"
#include "hotspot/heap/live_graph.h"

struct heap_walker_limits {
	uint64_t used_bytes;	 /* of the heap; 0 if not known */
	uint64_t expected_bytes; /* the same after the last collection, if that is known */
	uint64_t mark_bytes;	 /* the most memory for the mark bitmap */
	int64_t until_ns;	 /* on the monotonic clock */
};

/* heap_walker_deinit accepts a zeroed struct. */
struct heap_walker {
	struct objects *objects;
	struct heap_walker_limits limits;
	struct live_graph *graph;
	int64_t started_ns;
	int64_t checked_ns; /* when it last looked for a GC pause */
	int64_t paused_ns;  /* an estimate of the time in GC pauses since the start */

	/* The current attempt. */
	struct heap_walk *walk;
	unsigned attempts;
	unsigned agreements; /* of the latest attempts with the best one */
	int64_t attempt_started_ns;
	uint64_t gc_epoch;
	uint64_t objects_at_recovery;
	bool saw_collection;
	int64_t pause_seen_ns; /* 0 unless it waits for a GC pause to end */
	int64_t waited_ns;

	/* The result: the attempt that is whole, or else the one that saw most. */
	struct heap_walk *best;
	int64_t best_middle_ns;
	struct error why_estimate; /* has no code if the result is whole */
};

enum heap_walker_state {
	HEAP_WALKER_WORKING,
	HEAP_WALKER_WAITING, /* for a GC pause to end: call again in a few milliseconds */
	HEAP_WALKER_DONE,    /* `best` is the result, or NULL for lack of memory */
};

/* Borrows `objects`. */
int heap_walker_init(struct heap_walker *walker, struct objects *objects,
		     const struct heap_walker_limits *limits, struct error *err);
void heap_walker_deinit(struct heap_walker *walker);

/* Works until about `slice_end_ns`. */
enum heap_walker_state heap_walker_step(struct heap_walker *walker, int64_t slice_end_ns);

#endif
