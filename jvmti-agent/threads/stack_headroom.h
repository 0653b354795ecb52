/*
 * Checks whether a thread has enough stack left to receive a signal. The kernel puts a signal frame
 * of 2 to 12 KiB on the thread's own stack, and kills the process if it does not fit. HotSpot's
 * threads always have enough; a native library's thread may have only 16 KiB in total.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_STACK_HEADROOM_H
#define JDIAG_JVMTI_AGENT_THREADS_STACK_HEADROOM_H

#include <stdbool.h>
#include <stdint.h>

/* True if the thread's stack is small, or if the thread is sleeping near the end of its stack. */
bool stack_headroom_is_low(uint32_t tid);

#endif
