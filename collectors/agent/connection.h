/* The collector that talks to the agent: from its delivery to its last record. */
#ifndef JDIAG_COLLECTORS_AGENT_CONNECTION_H
#define JDIAG_COLLECTORS_AGENT_CONNECTION_H

#include "collectors/session/session.h"

extern const struct collector agent_collector;

#endif
