/* The stacks of two captures as one tree, over stable names and without line numbers. */
#ifndef JDIAG_ANALYSIS_DIFF_CALLS_H
#define JDIAG_ANALYSIS_DIFF_CALLS_H

#include "analysis/code/cast.h"

struct callee {
	const char *name;
	const char *short_name;
	enum frame_kind kind;
	enum maker maker;
	bool is_own; /* the application's, and more than a helper */
};

/* Row 0 is the empty stack. A parent comes before its children. */
struct call_path {
	uint32_t parent;
	uint32_t callee;
	bool has_java;
};

struct calls {
	struct strings names;
	struct table callees; /* a callee's index is the id of its name; row 0 is unknown */
	struct table nodes;   /* struct call_path */
};

void calls_init(struct calls *calls);
void calls_deinit(struct calls *calls);

/* Adds every stack of the cast's model. The caller frees `of_stack`, their rows by stack_id. */
int calls_add(struct calls *calls, const struct cast *cast, uint32_t **of_stack, struct error *err);

static inline const struct call_path *calls_node(const struct calls *calls, uint32_t node)
{
	return (const struct call_path *)calls->nodes.rows + node;
}

static inline const struct callee *calls_callee(const struct calls *calls, uint32_t callee)
{
	return (const struct callee *)calls->callees.rows + callee;
}

#endif
