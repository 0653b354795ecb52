/*
 * The governor keeps sampling within its CPU budget by lowering the sampling rate of the events
 * that cost the most. Each sample's weight grows in proportion, so profile totals stay correct.
 *
 * Any thread or signal handler may charge a cost and read `slowdown`. Only the control thread calls
 * governor_adjust.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_GOVERNOR_H
#define JDIAG_JVMTI_AGENT_SHARED_GOVERNOR_H

#include <stdatomic.h>
#include <time.h>

#include "jvmti-agent/protocol.h"

struct governor {
	_Atomic int64_t cost_ns[EVENT_COUNT]; /* since the last adjustment */
	_Atomic int64_t app_threads_ns; /* the session's total cost on the application's threads */
	_Atomic uint32_t slowdown[EVENT_COUNT]; /* the divisor of the sampling rate; a power of 2 */
	uint32_t peak_slowdown[EVENT_COUNT];

	int64_t (*read_clock_ns)(clockid_t clock);
	int64_t adjusted_ns;
	int64_t measured_ns;	/* when `cores` was last measured */
	int64_t process_cpu_ns; /* at `measured_ns` */
	double cores;		/* the process's CPU use */
	double burst_used_ns;	/* cost above the budget that has not been paid back yet */
};

/*
 * `governor` must be zeroed. It calls `read_clock_ns` for CLOCK_MONOTONIC and
 * CLOCK_PROCESS_CPUTIME_ID.
 */
void governor_init(struct governor *governor, int64_t (*read_clock_ns)(clockid_t clock));

/*
 * Sets each slowdown from the costs charged since the last call. The budget is in thousandths of
 * the process's CPU use, or of one core if the process uses less than that.
 */
void governor_adjust(struct governor *governor, uint32_t budget_permille);

/* For work on the agent's own threads. Their CPU clocks already include it in the reported cost. */
static inline void governor_charge_own(struct governor *governor, enum protocol_event event,
				       int64_t cost_ns)
{
	governor->cost_ns[event] += cost_ns;
}

/* For one sample taken on an application thread. */
static inline void governor_charge(struct governor *governor, enum protocol_event event,
				   int64_t cost_ns)
{
	governor_charge_own(governor, event, cost_ns);
	governor->app_threads_ns += cost_ns;
}

/*
 * The same by elapsed time, because the thread's CPU clock needs two system calls. A sample that
 * took longer than the maximum was preempted.
 */
static inline void governor_charge_elapsed(struct governor *governor, enum protocol_event event,
					   int64_t elapsed_ns)
{
	const int64_t max_ns = 500000;
	governor_charge(governor, event, elapsed_ns < max_ns ? elapsed_ns : max_ns);
}

#endif
