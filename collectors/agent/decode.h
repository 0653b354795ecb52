/* Decodes a SAMPLE record. Its stack comes from the agent's frames, a stack walk or both. */
#ifndef JDIAG_COLLECTORS_AGENT_DECODE_H
#define JDIAG_COLLECTORS_AGENT_DECODE_H

#include "collectors/agent/samples.h"

/* `trace` is set if the agent's frames are used; it then replaces `stack` when it is resolved. */
struct decoded_sample {
	struct record_sample record;
	uint32_t registered;
	raw_trace_id trace;
	stack_id stack;
	string_id subject;
	bool is_broken;		 /* jdiag walked it, and did not reach its base */
	bool has_virtual_thread; /* jdiag walked it, and one was mounted */
};

/* Returns false if the record is damaged. */
bool decode_sample(struct samples *samples, struct cursor *record, struct decoded_sample *decoded);

#endif
