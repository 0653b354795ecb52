/*
 * Finds the threads that JVMTI does not report: compiler threads, garbage collector threads and
 * those of native libraries. Runs on the control thread.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_SCAN_H
#define JDIAG_JVMTI_AGENT_THREADS_SCAN_H

#include "jvmti-agent/shared/agent.h"

/* The number of threads of the process, or 0 if it is unknown. This is one system call. */
uint32_t scan_count_threads(void);

/* Reads /proc/self/task once. Returns true if it found new threads. */
bool scan_threads(struct agent_session *session);

/*
 * Like scan_threads, but tries only the tids that the kernel has assigned recently, so its cost
 * does not grow with the number of threads. `newest` holds the newest tid at each of the two
 * previous calls, or 0.
 */
bool scan_newest(struct agent_session *session, uint32_t newest[2]);

/* Call shortly after a scan. Activates the new threads, which have had time to finish starting. */
void scan_activate_new(struct agent_session *session);

#endif
