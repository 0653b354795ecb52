/*
 * The CPU profile from perf events. A timer on each CPU hits the threads that share the CPU at
 * random, so the samples are held for a moment, and those of a busy thread are then scaled to the
 * CPU time that the kernel has counted for it.
 */
#ifndef JDIAG_COLLECTORS_PERF_CPU_SAMPLES_H
#define JDIAG_COLLECTORS_PERF_CPU_SAMPLES_H

#include "collectors/perf/stacks.h"
#include "collectors/perf/threads.h"

/* Borrows `threads` and `stacks`. */
struct cpu_samples {
	struct perf_threads *threads;
	struct perf_stacks *stacks;
	struct table held;
	struct table accounts; /* one for each thread that has a sample */
	uint32_t unnamed;      /* the held samples from this one on are new */
	int64_t total_ns;      /* the sum of all weights so far */

	/* Counts, which the owner may reset. */
	uint32_t count;
	uint32_t too_deep; /* the stack is larger than the kernel's copy */
	uint32_t broken;
};

void cpu_samples_init(struct cpu_samples *samples, struct perf_threads *threads,
		      struct perf_stacks *stacks);
void cpu_samples_deinit(struct cpu_samples *samples);

void cpu_samples_add(struct cpu_samples *samples, const struct perf_record *record,
		     int64_t weight_ns);

/* Call it after each reading of all the ring buffers. */
void cpu_samples_end_batch(struct cpu_samples *samples);

/*
 * Compares the held samples with the threads' CPU times, directly after cpu_samples_end_batch. If
 * `has_gaps`, the samples do not stand for all of the time, and the rest becomes "not sampled".
 */
void cpu_samples_calibrate(struct cpu_samples *samples, bool has_gaps);

/* Moves the held samples to the model. See perf_stacks_prepare. */
void cpu_samples_flush(struct cpu_samples *samples);

#endif
