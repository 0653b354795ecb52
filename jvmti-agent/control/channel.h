/* The socket to the CLI, as the clock thread uses it. Nothing here blocks beyond its time-out. */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_CHANNEL_H
#define JDIAG_JVMTI_AGENT_CONTROL_CHANNEL_H

#include "jvmti-agent/shared/agent.h"

bool channel_peer_is_own_user(int socket);
void channel_send_busy(int socket, int64_t remaining_ns);

/* Sends HELLO, and reads a sound START into the session's `config`. */
bool channel_exchange_hello(struct agent_session *session, int64_t timeout_ns);

/* Sends what the socket will take. Returns true once the ring is empty. */
bool channel_flush(struct agent_session *session);

/* Flushes, then waits for the CLI's orders. Returns false if it has gone or says STOP. */
bool channel_poll(struct agent_session *session, int64_t timeout_ns);

#endif
