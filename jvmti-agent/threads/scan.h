/* Finds the threads that JVMTI does not announce: compilers, collectors and native code's own. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_SCAN_H
#define JDIAG_JVMTI_AGENT_THREADS_SCAN_H

#include "jvmti-agent/shared/agent.h"

/* Reads the list of tasks once, on the clock thread. Returns whether it has found new threads. */
bool scan_threads(struct agent_session *session);

/*
 * The same among the ids that the kernel has given out lately, which costs nothing for each thread
 * that is known. `newest` has the last id at each of the two calls before, or 0.
 */
bool scan_newest(struct agent_session *session, uint32_t newest[2]);

/* A moment later: those that are still there have had time to start, and go live. */
void scan_activate_new(struct agent_session *session);

#endif
