/*
 * The agent's end of the socket to the CLI. The control thread uses it; control_accept also checks
 * and refuses new connections. No function blocks for longer than its timeout.
 */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_CHANNEL_H
#define JDIAG_JVMTI_AGENT_CONTROL_CHANNEL_H

#include "jvmti-agent/shared/agent.h"

bool channel_peer_is_own_user(int socket);
void channel_send_busy(int socket, int64_t remaining_ns);

/* Sends HELLO and reads START into session->config. Returns false unless START is valid. */
bool channel_exchange_hello(struct agent_session *session, int64_t timeout_ns);

/* Sends as much as the socket accepts without blocking. Returns true if the ring is then empty. */
bool channel_flush(struct agent_session *session);

/* Flushes, then waits for a command. Returns false if the CLI has disconnected or sent STOP. */
bool channel_poll(struct agent_session *session, int64_t timeout_ns);

#endif
