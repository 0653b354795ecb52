/*
 * The agent's Java stacks. A sample can arrive before the names of its methods, so stacks are kept
 * by method id, in a prefix tree of their own, and become stacks of the model at the end.
 */
#ifndef JDIAG_COLLECTORS_AGENT_RAW_TRACES_H
#define JDIAG_COLLECTORS_AGENT_RAW_TRACES_H

#include "hotspot/hotspot.h"
#include "jvmti-agent/protocol.h"

/* A node of that tree; 0 is the empty stack. */
typedef uint32_t draft_id;

struct drafts {
	struct model *model;
	struct hotspot *vm; /* if set, methods are named from its memory, and not by the agent */
	bool has_stale_id;
	struct table named_frames; /* the frames that were named so */
	struct table methods;
	struct table lines;
	struct table nodes;
	struct table wholes;
};

void drafts_init(struct drafts *drafts, struct model *model);
void drafts_deinit(struct drafts *drafts);

/* Reads a METHOD record. */
void drafts_add_method(struct drafts *drafts, struct cursor *record);

/* Reads `count` frames, leaf first. A stack at the limit starts with "[truncated]". */
draft_id drafts_read(struct drafts *drafts, struct cursor *frames, size_t count);

/* The draft in which `parent` calls a frame that the model has already. */
draft_id drafts_push_frame(struct drafts *drafts, draft_id parent, frame_id frame);

/* Best called once all the methods are known: a draft is translated only once. */
stack_id drafts_resolve(struct drafts *drafts, draft_id draft);

#endif
