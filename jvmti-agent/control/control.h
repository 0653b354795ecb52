/*
 * The control thread. It serves one connection from the CLI, from HELLO to the clean-up: it keeps
 * the deadlines, scans for threads, runs the governor and sends the ring's records. It never calls
 * into the JVM.
 */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_CONTROL_H
#define JDIAG_JVMTI_AGENT_CONTROL_CONTROL_H

#include <pthread.h>
#include <stdbool.h>

/*
 * Takes ownership of a connected, non-blocking socket, and starts a control thread for it. Does not
 * block. If a session is running, the new CLI gets BUSY with the remaining time. Returns false if
 * the peer is another user.
 */
bool control_accept(int socket);

/* Starts a thread whose stack is large enough for HotSpot with any C library. */
bool control_start_thread(pthread_t *thread, void *(*main)(void *), void *argument);

#endif
