#include "collectors/memory/heap_walker.h"

#include <math.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/format.h"

#define EDGES_BETWEEN_CHECKS 8192
#define OBJECTS_BETWEEN_RECOVERIES 256

/* Attempts go on until there have been this many, and this much time has passed. */
#define ATTEMPTS_LEAST 4
#define ATTEMPTS_LEAST_NS (20 * NS_PER_SECOND)

/* A walk that has this share of the heap in use has missed little, even if its objects moved. */
#define FULL_HEAP_SHARE 0.98

/* A walk with less than these shares of the heap in use is small. */
#define LARGE_SHARE 0.5
#define LARGE_THRASHING_SHARE 0.8
#define AGREEMENTS_FOR_SMALL 3U
#define THRASHING_SHARE 0.25 /* of the time in pauses */

/* A JVM can be in pauses nearly all the time, or be stopped in one. Then the walk goes on anyway.
 */
#define PAUSE_WAIT_MAX_NS (2 * NS_PER_SECOND)
#define WAIT_FREE_NS NS_PER_SECOND

static void begin_attempt(struct heap_walker *walker)
{
	walker->attempts++;
	walker->attempt_started_ns = clock_monotonic_ns();
	walker->gc_epoch = objects_gc_epoch(walker->objects);
	walker->saw_collection = walker->gc_epoch == GC_EPOCH_IN_PAUSE;
	walker->objects_at_recovery = 0;
	live_graph_rewind(walker->graph);
	walker->walk = heap_walk_create(live_graph_base(walker->graph), walker->limits.mark_bytes);
}

int heap_walker_init(struct heap_walker *walker, struct objects *objects,
		     const struct heap_walker_limits *limits, struct error *err)
{
	*walker = (struct heap_walker){.objects = objects,
				       .limits = *limits,
				       .graph = live_graph_create(objects, limits->expected_bytes),
				       .started_ns = clock_monotonic_ns()};
	walker->checked_ns = walker->started_ns;
	return walker->graph ? 0 : error_no_memory(err);
}

void heap_walker_deinit(struct heap_walker *walker)
{
	heap_walk_destroy(walker->walk);
	heap_walk_destroy(walker->best);
	live_graph_destroy(walker->graph);
	*walker = (struct heap_walker){0};
}

/* Waiting may take a second, and half of the time beyond that. */
static bool waits_for_pause(struct heap_walker *walker, bool is_in_pause, int64_t now_ns)
{
	int64_t so_far_ns = walker->pause_seen_ns ? now_ns - walker->pause_seen_ns : 0;
	bool waits =
		is_in_pause && so_far_ns < PAUSE_WAIT_MAX_NS &&
		walker->waited_ns + so_far_ns < WAIT_FREE_NS + (now_ns - walker->started_ns) / 2;
	walker->waited_ns += waits ? 0 : so_far_ns;
	walker->pause_seen_ns = waits ? now_ns - so_far_ns : 0;
	return waits;
}

static bool agree(uint64_t one, uint64_t other)
{
	return fabs((double)one - (double)other) <= HEAP_WALK_ERROR_SHARE * (double)other;
}

/*
 * One wrong reference can hide most of the heap, and can do so at the same place in each attempt.
 * So a result that is much smaller than the heap in use needs more proof.
 */
static bool is_believable(struct heap_walker *walker)
{
	const struct heap_walk_totals *totals = heap_walk_totals(walker->walk);
	if (!walker->saw_collection && objects_gc_epoch(walker->objects) == walker->gc_epoch)
		return !totals->lost &&
		       (double)totals->invalid <= HEAP_WALK_ERROR_SHARE * (double)totals->objects;

	live_graph_refresh(walker->graph);
	bool stayed = heap_walk_check_moves(walker->walk) <= HEAP_WALK_ERROR_SHARE;
	const struct heap_walk_totals *best = walker->best ? heap_walk_totals(walker->best) : NULL;
	bool agrees = best && agree(totals->bytes, best->bytes) &&
		      agree(totals->strong_bytes, best->strong_bytes);
	walker->agreements = agrees ? walker->agreements + 1 : 0;

	/* A heap that is collected all the time has little garbage, and all of it may move. */
	bool is_thrashing = (double)walker->paused_ns >
			    THRASHING_SHARE * (double)(clock_monotonic_ns() - walker->started_ns);
	uint64_t heap_bytes =
		is_thrashing ? walker->limits.used_bytes : walker->limits.expected_bytes;
	double of_heap = (double)totals->strong_bytes / (double)MAX(heap_bytes, 1);
	bool has_no_errors = !totals->lost && !totals->invalid;
	if (has_no_errors && of_heap >= FULL_HEAP_SHARE && of_heap <= 1 + HEAP_WALK_ERROR_SHARE)
		return true;
	if (of_heap >= (is_thrashing ? LARGE_THRASHING_SHARE : LARGE_SHARE))
		return agrees || (has_no_errors && stayed && !is_thrashing);
	return !totals->lost &&
	       walker->agreements >= (has_no_errors && !is_thrashing ? 1 : AGREEMENTS_FOR_SMALL);
}

/* Returns whether the attempt is whole, and otherwise says why not. */
static bool judge(struct heap_walker *walker, bool has_ended, struct error *why)
{
	const struct heap_walk_totals *totals = heap_walk_totals(walker->walk);
	const struct formatted seen = format_bytes((double)totals->bytes);
	if (!has_ended)
		return !error_set(
			why, ERROR_TIMEOUT, "run jdiag memory with a longer --walk-budget",
			"the heap walk ran out of time after %s, so its sizes are lower bounds",
			seen.text);
	if (totals->is_out_of_memory)
		return !error_set(why, ERROR_MEMORY,
				  "give jdiag memory of 1% of the heap, and 64 MB",
				  "the heap walk reached jdiag's memory limit after %s, so its "
				  "sizes are lower bounds",
				  seen.text);

	if (is_believable(walker))
		return true;
	return !error_set(
		why, ERROR_BUSY, "run it again",
		"objects moved during each attempt to walk the heap, so its sizes are estimates");
}

/* What the first roots lose, a thread's stack may still reach. That is the worse result. */
static uint64_t score_of(const struct heap_walk *walk)
{
	return heap_walk_totals(walk)->bytes + heap_walk_totals(walk)->strong_bytes;
}

/* Returns whether there is a result. */
static bool end_attempt(struct heap_walker *walker, bool has_ended)
{
	struct error why = {0};
	bool is_whole = judge(walker, has_ended, &why);
	int64_t now_ns = clock_monotonic_ns(), took_ns = now_ns - walker->attempt_started_ns;
	if (is_whole || !walker->best || score_of(walker->walk) > score_of(walker->best)) {
		heap_walk_destroy(walker->best);
		walker->best = walker->walk;
		walker->best_middle_ns = now_ns - took_ns / 2;
		walker->why_estimate = why;
	} else {
		heap_walk_destroy(walker->walk);
	}
	walker->walk = NULL;
	return why.code != ERROR_BUSY ||
	       (walker->attempts >= ATTEMPTS_LEAST &&
		now_ns - walker->started_ns >= ATTEMPTS_LEAST_NS) ||
	       now_ns + took_ns > walker->limits.until_ns;
}

/* ZGC and Shenandoah move objects between pauses too. That shows as a reference to no object. */
static void recover_if_moved(struct heap_walker *walker, uint64_t gc_epoch)
{
	const struct heap_walk_totals *totals = heap_walk_totals(walker->walk);
	bool is_concurrent = walker->objects->zgc.kind || walker->objects->has_forwarding_pointers;
	if (gc_epoch == walker->gc_epoch &&
	    !(is_concurrent && totals->is_at_invalid &&
	      totals->objects >= walker->objects_at_recovery + OBJECTS_BETWEEN_RECOVERIES))
		return;
	walker->saw_collection = true;
	walker->gc_epoch = gc_epoch;
	walker->objects_at_recovery = totals->objects;
	live_graph_refresh(walker->graph);
	if (gc_epoch != GC_EPOCH_IN_PAUSE)
		heap_walk_recover(walker->walk);
}

enum heap_walker_state heap_walker_step(struct heap_walker *walker, int64_t slice_end_ns)
{
	for (int64_t now_ns; (now_ns = clock_monotonic_ns()) < slice_end_ns;) {
		bool has_time = now_ns < walker->limits.until_ns;
		uint64_t gc_epoch = objects_gc_epoch(walker->objects);
		if (gc_epoch == GC_EPOCH_IN_PAUSE)
			walker->paused_ns += now_ns - walker->checked_ns;
		walker->checked_ns = now_ns;
		if (waits_for_pause(walker, has_time && gc_epoch == GC_EPOCH_IN_PAUSE, now_ns))
			return HEAP_WALKER_WAITING;
		if (!walker->walk)
			begin_attempt(walker);
		else
			recover_if_moved(walker, gc_epoch);
		if (!walker->walk)
			return HEAP_WALKER_DONE;
		bool has_ended = !heap_walk_step(walker->walk, EDGES_BETWEEN_CHECKS);
		if ((has_ended || !has_time) && end_attempt(walker, has_ended))
			return HEAP_WALKER_DONE;
	}
	return HEAP_WALKER_WORKING;
}
