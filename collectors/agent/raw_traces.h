/*
 * The agent's Java stacks. A sample can arrive before the names of its methods, so stacks are kept
 * by method id, in a prefix tree of their own, and become stacks of the model at the end.
 */
#ifndef JDIAG_COLLECTORS_AGENT_RAW_TRACES_H
#define JDIAG_COLLECTORS_AGENT_RAW_TRACES_H

#include "hotspot/hotspot.h"
#include "jvmti-agent/protocol.h"

/* A node of that tree; 0 is the empty stack. */
typedef uint32_t raw_trace_id;

struct raw_traces {
	struct model *model;
	struct hotspot *vm; /* if set, methods are named from its memory, and not by the agent */
	bool has_stale_id;
	struct table resolved_frames; /* the frames that were named so */
	struct table methods;
	struct table lines;
	struct table nodes;
	struct table cache;
};

void raw_traces_init(struct raw_traces *raw_traces, struct model *model);
void raw_traces_deinit(struct raw_traces *raw_traces);

/* Reads a METHOD record. */
void raw_traces_add_method(struct raw_traces *raw_traces, struct cursor *record);

/* Reads `count` frames, leaf first. A stack at the limit starts with "[truncated]". */
raw_trace_id raw_traces_read(struct raw_traces *raw_traces, struct cursor *frames, size_t count);

/* The draft in which `parent` calls a frame that the model has already. */
raw_trace_id raw_traces_push_frame(struct raw_traces *raw_traces, raw_trace_id parent,
				   frame_id frame);

/* Best called once all the methods are known: a draft is translated only once. */
stack_id raw_traces_resolve(struct raw_traces *raw_traces, raw_trace_id trace);

#endif
