/*
 * A set of activities or blocker edges, with totals. An activity is one thread's time in one stack
 * and state. A blocker edge is the part of that time in which it kept another thread waiting. The
 * set borrows the thread analysis.
 */
#ifndef JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H
#define JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H

#include "analysis/threads/thread_analysis.h"

#define AUTO_ACTIVITY_SET __attribute__((cleanup(activity_set_deinit)))

struct activity_set {
	const struct thread_analysis *analysis;
	struct table members;	/* const struct activity * */
	struct table by_thread; /* sums of `threads` */
	struct table by_stack;

	double threads;
	double by_kind[ACTIVITY_KIND_COUNT];
	double waiting;
	double slow;  /* the part of `waiting` in waits long enough for a user to notice */
	double stuck; /* the part whose threads made no progress */
	double in_requests;
	double mid_task; /* the part that is known, not only assumed, to be work */
	uint64_t samples;
	struct wait_times waits;
};

/* An empty one. */
struct activity_set activity_set_of(const struct thread_analysis *analysis);
void activity_set_deinit(struct activity_set *set);

void activity_set_add(struct activity_set *set, const struct activity *activity);

/* NULL after the last. */
const struct activity *activity_set_member(const struct activity_set *set, uint32_t index);

/* A group's activities; and the blocker edges from other groups that kept them waiting. */
struct activity_set activity_set_of_group(const struct thread_analysis *analysis, uint32_t group);
struct activity_set activity_set_of_blockers(const struct thread_analysis *analysis,
					     uint32_t group);

/* The heaviest stack at the heaviest call site; a zeroed one for an empty set. */
const struct stack_state *activity_set_heaviest(const struct activity_set *set);

/* The call sites that have at least LISTED_SITE_SHARE of it. */
struct site_list {
	uint32_t count;
	method_id heaviest[3];
};

struct site_list activity_set_sites(const struct activity_set *set);

/* The index of the thread with most time, and its share of the set. The set must not be empty. */
uint32_t activity_set_top_thread(const struct activity_set *set, double *share);

/* That thread's pool; NULL for an empty set. */
const struct thread_pool *activity_set_pool(const struct activity_set *set);

#endif
