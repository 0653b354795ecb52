/*
 * Takes the off-CPU profile: a record of every context switch, and a stack at some of them. Every
 * switch on the machine costs a little, so it stops if that exceeds the CPU budget.
 */
#ifndef JDIAG_COLLECTORS_PERF_OFF_CPU_SAMPLER_H
#define JDIAG_COLLECTORS_PERF_OFF_CPU_SAMPLER_H

#include "collectors/perf/threads.h"
#include "collectors/perf/waits.h"
#include "proc/perf/events.h"

struct off_cpu_sampler {
	struct capture_session *session;
	struct perf_threads *threads;
	struct perf_stacks *stacks;
	struct perf_events switches;
	struct perf_events samples;
	struct table queue; /* events that were read, and are not in order of time yet */
	struct off_cpu_waits waits;
	int64_t rate; /* of samples on each CPU, of all processes */
	bool is_open;
	bool has_started;
	uint32_t next_unsampled; /* where the search for waits without a stack continues */
	int64_t complete_ns;	 /* in the capture's time: `waits` has all events before it */
	bool has_stopped;
	struct error why_stopped;
	uint64_t lost;
	int64_t kernel_cost_ns; /* an estimate of the time that the JVM's threads have lost */
	int64_t next_read_ns;	/* on the monotonic clock */

	/* Since the last check of the budget. */
	struct off_cpu_period {
		int64_t started_ns;
		int64_t on_cpu_before_ns;
		uint64_t records_before;
		int64_t own_cost_ns;
		uint32_t samples;
	} period;
};

/* Opens the events. Borrows its arguments. */
void off_cpu_sampler_init(struct off_cpu_sampler *sampler, struct perf_threads *threads,
			  struct perf_stacks *stacks, struct perf_request request);
void off_cpu_sampler_deinit(struct off_cpu_sampler *sampler);

/* Call it once the capture's clock runs. Returns whether it is still sampling. */
bool off_cpu_sampler_step(struct off_cpu_sampler *sampler);

/* Completes the profile and its outcome. */
void off_cpu_sampler_finish(struct off_cpu_sampler *sampler);

#endif
