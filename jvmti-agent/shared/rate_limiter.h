/*
 * Chooses what share of a stream of events to sample, so that the samples have about a given rate.
 * One event in `divisor` is sampled and counts that many times. The divisor depends only on earlier
 * events, so totals are unbiased.
 *
 * Any thread may read `divisor` and count a sample. Only the worker calls rate_limiter_adjust.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_RATE_LIMITER_H
#define JDIAG_JVMTI_AGENT_SHARED_RATE_LIMITER_H

#include <stdatomic.h>
#include <stdint.h>

#define RATE_LIMITER_MAX_DIVISOR 16384

struct rate_limiter {
	_Atomic uint32_t divisor;
	uint32_t samples_per_second;

	/* Since `adjusted_ns`. */
	_Atomic uint32_t samples;
	_Atomic uint64_t events; /* estimated from the samples */
	int64_t adjusted_ns;
};

void rate_limiter_init(struct rate_limiter *limiter, uint32_t samples_per_second, int64_t now_ns);

/* Call for each event that is sampled. In a burst, this raises the divisor at once. */
void rate_limiter_count_sample(struct rate_limiter *limiter);

void rate_limiter_adjust(struct rate_limiter *limiter, int64_t now_ns);

#endif
