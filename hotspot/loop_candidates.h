/*
 * Finds the methods that a compiled loop without a PcDesc may belong to.
 *
 * By default C2 writes a PcDesc only at a call or a safepoint poll. A counted loop can have
 * neither, and the next PcDesc then belongs to whatever runs after it. The compiled code does not
 * even list the methods that were inlined. So this reads the bytecodes that lie between the PcDescs
 * before and after the loop, and those of the methods that they call, and looks for loops there.
 */
#ifndef JDIAG_HOTSPOT_LOOP_CANDIDATES_H
#define JDIAG_HOTSPOT_LOOP_CANDIDATES_H

#include "hotspot/hotspot.h"

#define INLINE_MAX_DEPTH 128
#define LOOP_CANDIDATES_MAX 3

struct code_position {
	uint64_t method;
	uint32_t bci;
};

/* The frames of a PcDesc, starting with the compiled method. Empty if there is no PcDesc. */
struct inline_chain {
	size_t count;
	struct code_position frames[INLINE_MAX_DEPTH];
};

struct loop_candidates {
	/* These frames hold whichever candidate it is. Empty if the next PcDesc is as good. */
	struct inline_chain certain;

	size_t count; /* 0 if the loop can only be in the innermost certain frame */
	uint64_t methods[LOOP_CANDIDATES_MAX]; /* the likeliest first */
};

/* `compiled` is the nmethod's Method. */
void loop_candidates_find(struct hotspot *vm, uint64_t compiled, const struct inline_chain *before,
			  const struct inline_chain *after, struct loop_candidates *found);

#endif
