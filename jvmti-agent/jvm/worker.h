/*
 * The naming thread: the agent's one thread inside the JVM. It can be held up by a safepoint for
 * any length of time, so nothing that must happen on time depends on it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WORKER_H
#define JDIAG_JVMTI_AGENT_JVM_WORKER_H

/* Takes the session from PHASE_PREPARING to PHASE_STOPPED. The argument is the session. */
void *worker_main(void *argument);

#endif
