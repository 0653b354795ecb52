/* A thread at one instant: its registers and a copy of the top of its stack. Borrows the bytes. */
#ifndef JDIAG_ARCH_SNAPSHOT_H
#define JDIAG_ARCH_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Where one frame is. */
struct frame_regs {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

struct snapshot {
	struct frame_regs top;
	uint64_t rax, rbx, r13;	  /* with which HotSpot's interpreter enters and leaves a method */
	struct frame_regs anchor; /* HotSpot's note of its last Java frame; `sp` is 0 if none */
	bool is_truncated;	  /* the stack goes on beyond the copy */
	uint64_t stack_address;	  /* of stack[0] */
	const uint8_t *stack;
	size_t stack_bytes;
};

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
