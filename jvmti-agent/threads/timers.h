/* The sampling signal, and the timer on each thread's CPU clock that sends it. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_TIMERS_H
#define JDIAG_JVMTI_AGENT_THREADS_TIMERS_H

#include "jvmti-agent/shared/agent.h"

/* Makes sure that agent.signal_number is ours. Fails if every candidate has a handler. */
bool timers_install_handler(void);

/* How many timers the application's own quota can spare. */
uint32_t timers_limit(void);

/*
 * Creates, changes or deletes the slot's timer to suit the session as it is now.
 * `from_thread_start` charges the thread for what it ran before it was noticed. Needs the threads'
 * lock.
 */
void timers_sync(struct agent_session *session, struct thread_slot *slot, bool from_thread_start);

/* timers_sync for every slot. Takes the lock. */
void timers_sync_all(struct agent_session *session);

/* Makes the handler run on the slot's thread now. */
void timers_interrupt(struct agent_session *session, struct thread_slot *slot);

/* A timer whose signal goes to the calling thread, and does nothing. */
bool timers_create_noop(clockid_t clock, int *timer);

#endif
