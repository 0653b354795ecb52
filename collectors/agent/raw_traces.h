/*
 * Java stack traces whose jmethodIDs are not resolved yet. A sample can arrive before the METHOD
 * records of its frames, so traces are stored by jmethodID, as the stacks of a second model. They
 * are converted to stacks of the real model at the end of the capture.
 */
#ifndef JDIAG_COLLECTORS_AGENT_RAW_TRACES_H
#define JDIAG_COLLECTORS_AGENT_RAW_TRACES_H

#include "hotspot/hotspot.h"
#include "jvmti-agent/protocol.h"

/* A stack_id of the second model; 0 is the empty stack. */
typedef uint32_t raw_trace_id;

struct raw_traces {
	struct model *model;
	struct hotspot *vm; /* if set, methods are resolved from the JVM's memory */
	bool has_stale_id;
	struct table resolved_frames; /* a cache of the frames resolved from memory */
	struct table methods;
	struct table lines;
	struct model traces;
	struct table method_ids;   /* the jmethodIDs of its frames */
	struct table model_frames; /* by frame of `traces`: the model's, or 0 until it is needed */
	struct table resolved_traces;
	struct table cache;
};

void raw_traces_init(struct raw_traces *raw_traces, struct model *model);
void raw_traces_deinit(struct raw_traces *raw_traces);

/* Reads a METHOD record. */
void raw_traces_add_method(struct raw_traces *raw_traces, struct cursor *record);

/* Reads `count` frames, leaf first. A stack at the limit starts with "[truncated]". */
raw_trace_id raw_traces_read(struct raw_traces *raw_traces, struct cursor *sent, size_t count);

/* The same for a thread of a dump, whose methods have all arrived. */
stack_id raw_traces_read_dump_stack(struct raw_traces *raw_traces, struct cursor *sent,
				    size_t count);

/* Returns the trace `parent` with frames of the model on top of it, which are given leaf first. */
raw_trace_id raw_traces_add_leaves(struct raw_traces *raw_traces, raw_trace_id parent,
				   const frame_id *leaves, size_t count);

/* Converts a trace to a stack. The result is cached, so call it after all methods have arrived. */
stack_id raw_traces_resolve(struct raw_traces *raw_traces, raw_trace_id trace);

#endif
