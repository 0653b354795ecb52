#include "collectors/memory/heap_walker.h"

#include "core/clock.h"
#include "core/format.h"

#define EDGES_BETWEEN_CHECKS 8192
#define OBJECTS_BETWEEN_RECOVERIES 256

/* Attempts go on until there have been this many, and this much time has passed. */
#define ATTEMPTS_LEAST 4
#define ATTEMPTS_LEAST_NS (20 * NS_PER_SECOND)

#define THRASHING_SHARE 0.25 /* of the time in pauses */
#define QUICK_NS (500 * NS_PER_MS)

/* A JVM can be in pauses nearly all the time, or be stopped in one. Then the walk goes on anyway.
 */
#define PAUSE_WAIT_MAX_NS (2 * NS_PER_SECOND)
#define WAIT_FREE_NS NS_PER_SECOND

static void begin_attempt(struct heap_walker *walker)
{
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
	*walker = (struct heap_walker){
		.objects = objects,
		.limits = *limits,
		.graph = live_graph_create(objects, limits->expected_bytes, limits->cache_bytes),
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

static struct walk_attempt describe_attempt(struct heap_walker *walker)
{
	int64_t now_ns = clock_monotonic_ns();
	struct walk_attempt attempt = {
		.totals = *heap_walk_totals(walker->walk),
		.saw_collection = walker->saw_collection ||
				  objects_gc_epoch(walker->objects) != walker->gc_epoch,
		.is_thrashing = (double)walker->paused_ns >
				THRASHING_SHARE * (double)(now_ns - walker->started_ns),
		.was_quick = now_ns - walker->attempt_started_ns < QUICK_NS,
		.is_concurrent = objects_move_concurrently(walker->objects),
	};
	attempt.heap_bytes =
		attempt.is_thrashing ? walker->limits.used_bytes : walker->limits.expected_bytes;

	/* A concurrent collector may have been moving objects since before the attempt. */
	if (attempt.saw_collection || attempt.is_concurrent) {
		live_graph_refresh(walker->graph);
		attempt.saw_collection |= heap_walk_drop_repeats(walker->walk);
	}
	if (attempt.saw_collection)
		attempt.many_moved = heap_walk_check_moves(walker->walk) > HEAP_WALK_ERROR_SHARE;
	return attempt;
}

/* Ends the attempt, and keeps it if it is the best so far. */
static void keep_best(struct heap_walker *walker, const struct walk_attempt *attempt,
		      const struct error *why_estimate)
{
	uint64_t score = walk_attempt_score(attempt);
	bool is_better =
		walker->best && !walker->why_estimate.code
			? !why_estimate->code && !attempt->saw_collection
			: !why_estimate->code || !walker->best || score > walker->best_score;
	if (is_better) {
		heap_walk_destroy(walker->best);
		walker->best = walker->walk;
		walker->best_score = score;
		walker->best_middle_ns = (walker->attempt_started_ns + clock_monotonic_ns()) / 2;
		walker->why_estimate = *why_estimate;
	} else {
		heap_walk_destroy(walker->walk);
	}
	walker->walk = NULL;
}

void heap_walker_stop(struct heap_walker *walker, const struct error *why)
{
	struct error why_estimate = *why;
	if (!walker->walk) {
		walker->why_estimate = walker->best ? walker->why_estimate : *why;
		return;
	}
	const struct walk_attempt attempt = describe_attempt(walker);
	error_prefix(&why_estimate, "the heap walk ended after %s, so its sizes are lower bounds",
		     format_bytes((double)attempt.totals.bytes).text);
	keep_best(walker, &attempt, &why_estimate);
}

static void stop_because(struct heap_walker *walker, enum error_code code, const char *next,
			 const char *reason)
{
	struct error why;
	error_set(&why, code, next, "%s", reason);
	heap_walker_stop(walker, &why);
}

static bool has_exited(const struct heap_walker *walker)
{
	return !memory_word(walker->objects->vm->memory, walker->objects->heap);
}

/* For an attempt that came to its end. Returns whether there is a result. */
static bool end_attempt(struct heap_walker *walker)
{
	const struct heap_walk_totals *totals = heap_walk_totals(walker->walk);
	if (has_exited(walker))
		stop_because(walker, ERROR_GONE, NULL, "the JVM exited");
	else if (totals->is_out_of_memory)
		stop_because(walker, ERROR_MEMORY, HEAP_WALKER_NEXT_MEMORY,
			     "jdiag reached its memory limit");
	else if (totals->dropped)
		stop_because(walker, ERROR_LIMIT, NULL,
			     "too many references had to be followed later");
	if (!walker->walk)
		return true;

	const struct walk_attempt attempt = describe_attempt(walker);
	struct error why = {0};
	if (!walk_attempts_add(&walker->attempts, &attempt))
		error_set(&why, ERROR_BUSY, "run it again",
			  "the heap changed during each attempt to walk it, so the sizes are "
			  "estimates");
	keep_best(walker, &attempt, &why);
	int64_t now_ns = clock_monotonic_ns();
	return (!walker->why_estimate.code &&
		!walk_attempts_want_another(&walker->attempts, &attempt)) ||
	       (walker->attempts.count >= ATTEMPTS_LEAST &&
		now_ns - walker->started_ns >= ATTEMPTS_LEAST_NS) ||
	       2 * now_ns - walker->attempt_started_ns > walker->limits.until_ns;
}

/* ZGC and Shenandoah move objects between pauses too. That shows as a reference to no object. */
static void recover_if_moved(struct heap_walker *walker, uint64_t gc_epoch)
{
	const struct heap_walk_totals *totals = heap_walk_totals(walker->walk);
	if (gc_epoch == walker->gc_epoch &&
	    !(objects_move_concurrently(walker->objects) && totals->is_at_invalid &&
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
		if (!heap_walk_step(walker->walk, EDGES_BETWEEN_CHECKS)) {
			if (end_attempt(walker))
				return HEAP_WALKER_DONE;
		} else if (!has_time) {
			stop_because(walker, ERROR_TIMEOUT,
				     "run jdiag memory with a longer --walk-budget",
				     "it ran out of time");
			return HEAP_WALKER_DONE;
		}
	}
	return HEAP_WALKER_WORKING;
}
