/*
 * The off-CPU profile, from the scheduler's context switches. The length of every wait is exact,
 * but only some waits have a stack. Those stand for the other waits of the same thread that had a
 * similar length, so each thread's total time and number of waits are exact too.
 */
#ifndef JDIAG_COLLECTORS_PERF_WAITS_H
#define JDIAG_COLLECTORS_PERF_WAITS_H

#include "collectors/perf/stacks.h"

#define OFF_CPU_MAX_STACKS (1U << 18) /* later waits count as if they had no stack */

/* A thread is any number here, such as a row of the perf threads. */
struct off_cpu_waits {
	struct table threads;
	struct table groups;
	struct table kept; /* the waits that have a stack */
	int64_t on_cpu_ns; /* the sum over all threads */
};

/* A thread that is off its CPU. */
struct open_wait {
	uint32_t thread;
	int64_t since_ns;
	bool is_preempted;
	bool has_stack;
};

void off_cpu_waits_init(struct off_cpu_waits *waits);
void off_cpu_waits_deinit(struct off_cpu_waits *waits);

/* Each thread's events must come in order of time. Times are the capture's. */
void off_cpu_waits_switch_out(struct off_cpu_waits *waits, uint32_t thread, int64_t time_ns,
			      bool is_preempted);
void off_cpu_waits_switch_in(struct off_cpu_waits *waits, uint32_t thread, int64_t time_ns);

/* The stack of the wait that the thread is in, or else of the one that it is about to begin. */
void off_cpu_waits_set_stack(struct off_cpu_waits *waits, uint32_t thread, struct perf_stack stack);

/* Forgets the waits that have not ended, because switches were lost. */
void off_cpu_waits_forget_open(struct off_cpu_waits *waits);

/* For each `index` below waits->threads.count. Returns whether that thread is in a wait. */
bool off_cpu_waits_get_open(const struct off_cpu_waits *waits, uint32_t index,
			    struct open_wait *wait);

/*
 * Ends all waits, and calls `add` for each sample of the profile. The sample lacks its thread and
 * its stack. `stack` is NULL for waits that no stack stands for.
 */
void off_cpu_waits_finish(struct off_cpu_waits *waits, int64_t end_ns,
			  void (*add)(void *context, struct sample *sample, uint32_t thread,
				      const struct perf_stack *stack),
			  void *context);

#endif
