/*
 * The kernel puts a signal's frame, of 2 to 12 KiB, on the thread's own stack, and kills the
 * process if it does not fit. HotSpot's threads keep ample room; a native library's may have 16 KiB
 * in all.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_STACK_HEADROOM_H
#define JDIAG_JVMTI_AGENT_THREADS_STACK_HEADROOM_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the thread's stack is small, or it sleeps near that stack's end. */
bool stack_headroom_is_low(uint32_t tid);

#endif
