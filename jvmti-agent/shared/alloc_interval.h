/*
 * Chooses the allocation sampling interval from the allocation rate. It starts at the longest
 * interval, and is shortened only while there are few samples. So a JVM that allocates slowly is
 * sampled too, and one that allocates fast pays no more than at a fixed interval.
 *
 * Any thread may count a sample and read `bytes`. Only the worker calls the other functions.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_ALLOC_INTERVAL_H
#define JDIAG_JVMTI_AGENT_SHARED_ALLOC_INTERVAL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct alloc_interval {
	_Atomic uint32_t bytes;
	uint32_t min_bytes, max_bytes;
	_Atomic uint32_t samples; /* since `adjusted_ns` */
	int64_t adjusted_ns;
};

/* The interval is fixed unless `min_bytes` is above 0 and below `max_bytes`. */
void alloc_interval_init(struct alloc_interval *interval, uint32_t min_bytes, uint32_t max_bytes,
			 int64_t now_ns);

/* These two return true if the JVM must be given `bytes` again. */
bool alloc_interval_count_sample(struct alloc_interval *interval);
bool alloc_interval_adjust(struct alloc_interval *interval, bool is_over_budget, int64_t now_ns);

#endif
