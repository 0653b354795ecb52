/*
 * The worker thread, which is the agent's only thread attached to the JVM. It reads thread names,
 * resolves methods, and takes wall-clock samples and thread dumps. A safepoint can block it for any
 * length of time, so no deadline depends on it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WORKER_H
#define JDIAG_JVMTI_AGENT_JVM_WORKER_H

/* Takes the session from PHASE_PREPARING to PHASE_STOPPED. The argument is the session. */
void *worker_main(void *argument);

#endif
