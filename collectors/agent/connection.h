/*
 * The agent collector. It connects to the agent (loading it first if necessary), sends the
 * configuration and reads records until the agent's final status. See jvmti-agent/protocol.h.
 */
#ifndef JDIAG_COLLECTORS_AGENT_CONNECTION_H
#define JDIAG_COLLECTORS_AGENT_CONNECTION_H

#include "collectors/session/session.h"

extern const struct collector agent_collector;

#endif
