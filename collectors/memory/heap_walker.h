/*
 * One walk of a live heap, in short slices, while the garbage collector may move its objects. It
 * continues after a collection where it can, and starts again if too much has moved.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_HEAP_WALKER_H
#define JDIAG_COLLECTORS_MEMORY_HEAP_WALKER_H

#include "collectors/memory/walk_attempts.h"
#include "hotspot/heap/live_graph.h"

#define HEAP_WALKER_NEXT_MEMORY                                                                    \
	"jdiag needs 64 MB and 1% of the heap's size; raise the memory limit"

struct heap_walker_limits {
	size_t cache_bytes;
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
	int64_t attempt_started_ns;
	uint64_t gc_epoch;
	uint64_t objects_at_recovery;
	bool saw_collection;
	int64_t pause_seen_ns; /* 0 unless it waits for a GC pause to end */
	int64_t waited_ns;

	/* The result: the attempt that is whole, or else the one that saw most. */
	struct walk_attempts attempts;
	struct heap_walk *best;
	uint64_t best_score;
	int64_t best_middle_ns;
	struct error why_estimate; /* has no code if the result is whole */
};

enum heap_walker_state {
	HEAP_WALKER_WORKING,
	HEAP_WALKER_WAITING, /* for a GC pause to end: call again in a few milliseconds */
	HEAP_WALKER_DONE,    /* `best` is the result, or NULL if there is none */
};

/* Borrows `objects`. */
int heap_walker_init(struct heap_walker *walker, struct objects *objects,
		     const struct heap_walker_limits *limits, struct error *err);
void heap_walker_deinit(struct heap_walker *walker);

/* Works until about `slice_end_ns`. */
enum heap_walker_state heap_walker_step(struct heap_walker *walker, int64_t slice_end_ns);

/* Ends the walk now, with what it has seen. */
void heap_walker_stop(struct heap_walker *walker, const struct error *why);

#endif
