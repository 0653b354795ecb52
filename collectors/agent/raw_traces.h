/*
 * Java stack traces whose jmethodIDs are not resolved yet. A sample can arrive before the METHOD
 * records of its frames, so traces are stored by jmethodID in a prefix tree, and are converted to
 * the model's stacks at the end of the capture.
 */
#ifndef JDIAG_COLLECTORS_AGENT_RAW_TRACES_H
#define JDIAG_COLLECTORS_AGENT_RAW_TRACES_H

#include "hotspot/hotspot.h"
#include "jvmti-agent/protocol.h"

/* A node of that tree; 0 is the empty stack. */
typedef uint32_t raw_trace_id;

struct raw_traces {
	struct model *model;
	struct hotspot *vm; /* if set, methods are resolved from the JVM's memory */
	bool has_stale_id;
	struct table resolved_frames; /* a cache of the frames resolved from memory */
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

/* Returns the trace `parent` with a new leaf, which is a frame that the model already has. */
raw_trace_id raw_traces_push_frame(struct raw_traces *raw_traces, raw_trace_id parent,
				   frame_id frame);

/* Converts a trace to a stack. The result is cached, so call it after all methods have arrived. */
stack_id raw_traces_resolve(struct raw_traces *raw_traces, raw_trace_id trace);

#endif
