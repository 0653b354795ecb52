/*
 * Unwinds the native frames of a stack copy with libunwind, by the tables in the target's memory.
 */
#ifndef JDIAG_PROC_ELF_UNWINDER_H
#define JDIAG_PROC_ELF_UNWINDER_H

#include "arch/snapshot.h"
#include "proc/elf/libraries.h"

#define UNWIND_MAX_FRAMES 256

enum unwind_end {
	UNWIND_AT_BASE,	       /* the thread's first function */
	UNWIND_LEFT_LIBRARIES, /* an address in no library: generated code, if anything */
	UNWIND_FAILED,
};

struct unwind_result {
	enum unwind_end end;
	struct frame_regs generated_caller; /* for UNWIND_LEFT_LIBRARIES */
	size_t count;
	uint64_t addresses[UNWIND_MAX_FRAMES]; /* leaf first; a caller's lies within its call */
};

struct unwinder;

/* NULL for lack of memory. */
struct unwinder *unwinder_create(struct libraries *libraries);
void unwinder_destroy(struct unwinder *unwinder);

/* `from` is the snapshot's top, or else a frame that has called something. */
void unwinder_run(struct unwinder *unwinder, const struct snapshot *snapshot,
		  struct frame_regs from, struct unwind_result *result);

#endif
