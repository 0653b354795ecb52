/* One connection from the CLI, served by the clock thread from the greeting to the clean-up. */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_CONTROL_H
#define JDIAG_JVMTI_AGENT_CONTROL_CONTROL_H

#include <pthread.h>
#include <stdbool.h>

/*
 * Takes a connected, non-blocking socket and returns at once. Another user is turned away, and a
 * second CLI is told how long the first one has left.
 */
bool control_accept(int socket);

/* Starts a thread with a stack that suits HotSpot under any C library. */
bool control_start_thread(pthread_t *thread, void *(*main)(void *), void *argument);

#endif
