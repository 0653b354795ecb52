/* The POSIX signal used for sampling, and the per-thread CPU timers that send it. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_TIMERS_H
#define JDIAG_JVMTI_AGENT_THREADS_TIMERS_H

#include "jvmti-agent/shared/agent.h"

/* Installs the handler if necessary and sets agent.signal_number. Fails if no signal is free. */
bool timers_install_handler(void);

/* How many timers the agent may create: half of RLIMIT_SIGPENDING, which the JVM needs too. */
uint32_t timers_limit(void);

/*
 * Creates, changes or deletes the slot's timer to match the session's active events and rate. With
 * `from_thread_start`, the CPU time that the thread used before it was found is counted too. The
 * caller holds the thread table's lock.
 */
void timers_sync(struct agent_session *session, struct thread_slot *slot, bool from_thread_start);

/* Gives each thread its own timer that got none, or stood for others, when it started. Takes the
 * lock. */
void timers_end_thinning(struct agent_session *session);

/* timers_sync for every slot. Takes the lock. */
void timers_sync_all(struct agent_session *session);

/* Sends the sampling signal to the slot's thread. */
void timers_interrupt(struct agent_session *session, struct thread_slot *slot);

/* Creates a timer whose signal goes to the calling thread, where the handler ignores it. */
bool timers_create_noop(clockid_t clock, int *timer);

#endif
