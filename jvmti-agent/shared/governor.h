/*
 * Keeps sampling within its CPU budget by slowing the costliest signal. Anyone may charge it and
 * read `slowdown`; the clock thread adjusts it. Samples carry their weight, so totals stay true.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_GOVERNOR_H
#define JDIAG_JVMTI_AGENT_SHARED_GOVERNOR_H

#include <stdatomic.h>

#include "jvmti-agent/protocol.h"

struct governor {
	_Atomic int64_t cost_ns[EVENT_COUNT]; /* since the last adjustment */
	_Atomic uint32_t events[EVENT_COUNT];
	_Atomic int64_t app_threads_ns;		/* in all, on the application's threads */
	_Atomic uint32_t slowdown[EVENT_COUNT]; /* what the rate is divided by */
	uint32_t peak_slowdown[EVENT_COUNT];
	int64_t adjusted_ns;
	int64_t process_cpu_ns; /* at `measured_ns` */
	int64_t measured_ns;
	double cores;	 /* that the process used until then */
	double drawn_ns; /* from its savings */
};

void governor_init(struct governor *governor);
void governor_adjust(struct governor *governor, uint32_t budget_permille);

/* For work on the agent's own threads, whose CPU time is reported from their clocks. */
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
	governor->events[event]++;
}

#endif
