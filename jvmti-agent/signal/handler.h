/*
 * The signal handler, which samples the thread that it runs on. Everything in this folder can run
 * inside it: no allocation, no lock, no thread-local variable, no JVMTI. A test checks the imports.
 */
#ifndef JDIAG_JVMTI_AGENT_SIGNAL_HANDLER_H
#define JDIAG_JVMTI_AGENT_SIGNAL_HANDLER_H

#include <signal.h>
#include <stdint.h>

/* A signal's value is this in its upper half and a slot's index in its lower. */
#define HANDLER_COOKIE UINT64_C(0x6a64696100000000)

/* Buffers for handlers, since the interrupted thread may be near the end of its stack. */
struct handler_buffers;

struct handler_buffers *handler_buffers_create(void); /* NULL on failure */
void handler_buffers_destroy(struct handler_buffers *buffers);

void handler_on_signal(int number, siginfo_t *info, void *context);

#endif
