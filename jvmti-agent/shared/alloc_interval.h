/*
 * Chooses the JVM's allocation sampling interval from the allocation rate. It is shortened while
 * there are few samples, so that a JVM that allocates slowly is sampled too. It is lengthened while
 * there are too many, so that the JVM does not post events that nobody needs.
 *
 * Any thread may count a sample and read `bytes`. Only the worker calls the other functions.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_ALLOC_INTERVAL_H
#define JDIAG_JVMTI_AGENT_SHARED_ALLOC_INTERVAL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A thread gets a new interval only at its next sample, so it must not become very long. */
#define ALLOC_INTERVAL_MAX_BYTES (32 << 20)

struct alloc_interval {
	_Atomic uint32_t bytes;
	_Atomic uint32_t peak_bytes;
	uint32_t min_bytes, initial_bytes;
	uint32_t max_samples_per_second;

	/* Since `adjusted_ns`: the samples, and the sum of the intervals at which they were drawn.
	 */
	_Atomic uint32_t samples;
	_Atomic uint64_t drawn_bytes;
	int64_t adjusted_ns;
};

/* The interval is fixed if `min_bytes` is 0. */
void alloc_interval_init(struct alloc_interval *interval, uint32_t min_bytes,
			 uint32_t initial_bytes, uint32_t max_samples_per_second, int64_t now_ns);

/* These two return true if the JVM must be given `bytes` again. */
bool alloc_interval_count_sample(struct alloc_interval *interval, uint32_t drawn_bytes);
bool alloc_interval_adjust(struct alloc_interval *interval, bool is_over_budget, int64_t now_ns);

#endif
