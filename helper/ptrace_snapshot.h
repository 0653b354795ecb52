/*
 * Copies the registers and stack of one of the target's threads. This runs in a helper that may
 * trace the target. A sleeping thread is read without waking it. A running thread is stopped for
 * the duration of the copy, while all other threads continue.
 *
 * It uses PTRACE_SEIZE, not a signal, so the kernel resumes the thread if the helper dies, and a
 * process that was stopped stays stopped.
 */
#ifndef JDIAG_HELPER_PTRACE_SNAPSHOT_H
#define JDIAG_HELPER_PTRACE_SNAPSHOT_H

#include <stdint.h>

#include "arch/snapshot.h"

#define PTRACE_SNAPSHOT_MAX_STACK_BYTES ((size_t)512 << 10)

/* The header of the file that is sent with the request. The helper writes the stack after it. */
struct ptrace_snapshot {
	/* Set by the caller. */
	uint64_t stack_base;	      /* 0 if it is not known */
	struct frame_regs anchor_at;  /* the addresses of the JavaFrameAnchor's fields, or 0 */
	uint32_t needs_all_registers; /* stop it even if it sleeps, as it is in Java code */
	uint32_t may_stop;

	/* Set by the helper. The pointer `snapshot.stack` is not valid. */
	struct snapshot snapshot;
	int64_t stopped_for_ns;
	uint64_t was_asleep;
};

/* Returns 0, or -1 with errno set: EAGAIN if the thread runs and may not be stopped. */
int ptrace_snapshot_take(int proc_fd, int memory, int tid, int file);

#endif
