/*
 * Takes the CPU profile with perf events, within the CPU budget. If the agent could do better for
 * this JVM, it stops, and the agent continues the profile.
 */
#ifndef JDIAG_COLLECTORS_PERF_CPU_SAMPLER_H
#define JDIAG_COLLECTORS_PERF_CPU_SAMPLER_H

#include "collectors/perf/cpu_samples.h"
#include "proc/perf/events.h"

struct cpu_sampler {
	struct capture_session *session;
	struct perf_events events;
	struct cpu_samples samples;
	enum perf_scope scope;
	bool has_started;
	int64_t interval_ns; /* as asked for */
	uint32_t slowdown;
	uint32_t peak_slowdown;
	int64_t ended_ns; /* in the capture's time; 0 until it stops */
	struct error why_stopped;
	uint64_t lost;
	uint64_t too_deep;
	int64_t process_cpu_ns; /* at the start */
	int64_t kernel_cost_ns; /* an estimate of the time that the JVM's threads have lost */

	int64_t next_read_ns; /* these are on the monotonic clock */

	/* Since the last check of the budget. */
	struct cpu_period {
		int64_t started_ns;
		int64_t total_before_ns;
		int64_t cost_ns;
		uint64_t lost_before;
		bool had_full_ring; /* the kernel reports the loss only with its next record */
	} period;
};

/* Opens the events, and sets session->perf_has_cpu if that works. Borrows its arguments. */
void cpu_sampler_init(struct cpu_sampler *sampler, struct perf_threads *threads,
		      struct perf_stacks *stacks, struct perf_request request);
void cpu_sampler_deinit(struct cpu_sampler *sampler);

/* Call it once the capture's clock runs. Returns whether it is still sampling. */
bool cpu_sampler_step(struct cpu_sampler *sampler);

/* Completes the profile and its outcome. */
void cpu_sampler_finish(struct cpu_sampler *sampler);

#endif
