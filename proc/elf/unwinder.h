/*
 * Unwinds the native frames of a stack snapshot with libunwind, using the .eh_frame tables in the
 * target's memory. An unwinder borrows its `libraries`.
 */
#ifndef JDIAG_PROC_ELF_UNWINDER_H
#define JDIAG_PROC_ELF_UNWINDER_H

#include "arch/snapshot.h"
#include "proc/elf/libraries.h"

#define UNWIND_MAX_FRAMES 256

enum unwind_end {
	UNWIND_AT_BASE,	       /* the thread's first function */
	UNWIND_LEFT_LIBRARIES, /* reached an address in no library, such as generated code */
	UNWIND_FAILED,
};

struct unwind_result {
	enum unwind_end end;
	struct frame_regs generated_caller; /* for UNWIND_LEFT_LIBRARIES */
	size_t count;
	/*
	 * Leaf first. For a caller, this is its return address minus 1, which is inside the call.
	 */
	uint64_t addresses[UNWIND_MAX_FRAMES];
};

struct unwinder;

/* Returns NULL if memory runs out. */
struct unwinder *unwinder_create(struct libraries *libraries);
void unwinder_destroy(struct unwinder *unwinder);

/* `from` is either the snapshot's top frame, or an older frame whose pc is a return address. */
void unwinder_run(struct unwinder *unwinder, const struct snapshot *snapshot,
		  struct frame_regs from, struct unwind_result *result);

#endif
