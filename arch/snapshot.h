/*
 * A snapshot of one thread: its registers and a copy of the top of its stack. The stack walker and
 * the native unwinder read only this copy, never the live stack. The stack bytes are borrowed.
 */
#ifndef JDIAG_ARCH_SNAPSHOT_H
#define JDIAG_ARCH_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "arch/regs.h"

struct snapshot {
	struct frame_regs top;
	uint64_t lr; /* this and `extra` belong to the top frame; see struct arch_regs */
	uint64_t extra[ARCH_EXTRA_REGS];
	struct frame_regs anchor; /* the thread's JavaFrameAnchor; `sp` is 0 if it is not set */
	bool is_truncated;	  /* the stack continues beyond the copy */
	uint64_t stack_address;	  /* of stack[0] */
	const uint8_t *stack;
	size_t stack_bytes;
};

static inline void snapshot_set_regs(struct snapshot *snapshot, const struct arch_regs *regs)
{
	snapshot->top = (struct frame_regs){regs->pc, regs->sp, regs->fp};
	snapshot->lr = regs->lr;
	memcpy(snapshot->extra, regs->extra, sizeof snapshot->extra);
}

/* The same stack with an older frame as its top. That frame's other registers are unknown. */
static inline struct snapshot snapshot_from_frame(const struct snapshot *snapshot,
						  struct frame_regs frame)
{
	struct snapshot older = *snapshot;
	snapshot_set_regs(&older,
			  &(struct arch_regs){.pc = frame.pc, .sp = frame.sp, .fp = frame.fp});
	return older;
}

/* Reads one word of the stack. Returns false, with `word` 0, if the address is outside the copy. */
static inline bool snapshot_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - snapshot->stack_address;
	*word = 0;
	if (offset >= snapshot->stack_bytes || snapshot->stack_bytes - offset < sizeof *word)
		return false;
	memcpy(word, snapshot->stack + offset, sizeof *word);
	return true;
}

#endif
