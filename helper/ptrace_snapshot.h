/*
 * A look at one thread, by an envoy that may trace the target. A sleeping thread is not disturbed.
 * A running one is stopped, alone, for as long as the copy takes. It is seized rather than
 * signalled, so the kernel lets it go if the envoy dies, and a stopped process stays stopped.
 */
#ifndef JDIAG_HELPER_PTRACE_SNAPSHOT_H
#define JDIAG_HELPER_PTRACE_SNAPSHOT_H

#include <stdint.h>

#include "arch/snapshot.h"

#define PTRACE_SNAPSHOT_MAX_STACK_BYTES ((size_t)512 << 10)

/* At the start of the file that goes with the order; the stack is written after it. */
struct ptrace_snapshot {
	/* The question. */
	uint64_t stack_base;	      /* 0 if it is not known */
	struct frame_regs anchor_at;  /* the addresses of the anchor's three fields, or 0 */
	uint32_t needs_all_registers; /* it is in Java code, so stop it even if it sleeps */
	uint32_t may_stop;

	/* The answer. `snapshot.stack` means nothing. */
	struct snapshot snapshot;
	int64_t stopped_for_ns;
	uint64_t was_asleep;
};

/* Returns 0, or -1 with errno set: EAGAIN if the thread runs and may not be stopped. */
int ptrace_snapshot_take(int proc_fd, int memory, int tid, int file);

#endif
