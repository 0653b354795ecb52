/* The number and the lengths of some waits. */
#ifndef JDIAG_ANALYSIS_THREADS_WAIT_TIMES_H
#define JDIAG_ANALYSIS_THREADS_WAIT_TIMES_H

#include "core/model/samples.h"

struct wait_times {
	uint64_t count;	     /* 0 if they could not be timed */
	uint64_t unfinished; /* those that began in the view, and had not ended at its end */
	double total_ns;
	double uncounted_ns; /* the part of the total in which there may have been more waits */
	double ready_ns;     /* the part in which the threads were ready, but had no core */
	int64_t longest_ns;  /* at least; 0 if no wait is known to be longer than an instant */
	int64_t before_ns;   /* the longest that one had lasted when the view began; 0 if unknown */
};

/* `is_sampled` is false for a profile that has one sample for each wait, with its exact length. */
struct wait_times wait_times_of(const struct sample *span, bool is_sampled);

void wait_times_add(struct wait_times *sum, const struct wait_times *more);

/* Whether the count is only a lower bound, and so the mean only an upper bound. */
bool wait_times_are_bound(const struct wait_times *waits);

/*
 * 0 if there are no waits. The parts of the waits at the start and at the end of the view make up
 * whole ones, so the unfinished ones are not counted while they are few.
 */
double wait_times_mean_ns(const struct wait_times *waits);

/* A lower bound, which is not below a known mean. */
double wait_times_longest_ns(const struct wait_times *waits);

#endif
