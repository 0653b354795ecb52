/* Builds a thread dump from the records of an agent that was loaded at start-up. */
#ifndef JDIAG_COLLECTORS_AGENT_THREAD_DUMP_H
#define JDIAG_COLLECTORS_AGENT_THREAD_DUMP_H

#include "collectors/agent/raw_traces.h"
#include "collectors/session/session.h"

#define AGENT_DUMP_MAX_BYTES ((size_t)128 << 20)

/* `records` has the DUMP_THREAD and DUMP_MONITOR records. Their methods have already arrived. */
void agent_dump_build(struct capture_session *session, struct raw_traces *raw_traces,
		      const struct buffer *records);

#endif
