/*
 * What a thread's CPU timer means: when it fires, and how much CPU time each signal stands for.
 * threads/timers.h creates and deletes the timers. Safe in a signal handler.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_CPU_TIMER_H
#define JDIAG_JVMTI_AGENT_SHARED_CPU_TIMER_H

#include "jvmti-agent/shared/agent.h"

/*
 * Starts to count the thread's CPU time from `from_cpu_ns`, and sets its timer if it has one. The
 * caller is the thread itself, or holds the thread table's lock.
 */
void cpu_timer_start(struct agent_session *session, struct thread_slot *slot, int64_t from_cpu_ns,
		     int64_t interval_ns);

/* Stops counting, and reports the time up to `cpu_ns` that has no sample. -1 if it has exited. */
void cpu_timer_stop(struct agent_session *session, struct thread_slot *slot, int64_t cpu_ns);

/* In the handler: the weight of a sample for this signal, or 0 to take none. */
int64_t cpu_timer_weigh(struct agent_session *session, struct thread_slot *slot, int overruns,
			int64_t time_ns);

/* In the handler, after the sample's weight has been added to the slot. */
void cpu_timer_count_tick(struct agent_session *session, struct thread_slot *slot);

#endif
