/*
 * The signal handler, which samples the thread that it runs on. All code in signal/ and shared/ can
 * run inside it, so that code uses no allocation, locks, thread-local variables or JVMTI.
 * tests/e2e/test_agent_library.py checks its imports.
 */
#ifndef JDIAG_JVMTI_AGENT_SIGNAL_HANDLER_H
#define JDIAG_JVMTI_AGENT_SIGNAL_HANDLER_H

#include <signal.h>
#include <stdint.h>

/* The value sent with a signal has this in its upper half and a slot index in its lower half. */
#define HANDLER_COOKIE UINT64_C(0x6a64696100000000)

/* Scratch buffers for the handler, because the interrupted thread may have little stack left. */
struct handler_buffers;

struct handler_buffers *handler_buffers_create(void); /* NULL on failure */
void handler_buffers_destroy(struct handler_buffers *buffers);

void handler_on_signal(int number, siginfo_t *info, void *context);

#endif
