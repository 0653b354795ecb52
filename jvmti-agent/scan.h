/* Finds the threads that JVMTI does not announce: compilers, collectors and native code's own. */
#ifndef JDIAG_JVMTI_AGENT_SCAN_H
#define JDIAG_JVMTI_AGENT_SCAN_H

#include "jvmti-agent/agent.h"

/* Reads the list of tasks once, on the clock thread. Returns whether it has found new threads. */
bool scan_threads(struct session *session);

/* A moment later: those that are still there have had time to start, and go live. */
void scan_again(struct session *session);

#endif
