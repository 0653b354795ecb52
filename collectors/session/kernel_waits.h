/*
 * The system call and the wchan of threads that sleep in native code, as two kernel frames such as
 * "sys_read" and "pipe_read". They need no perf events. Threads with the same stack nearly always
 * sleep in the same place, so each stack is checked only a few times, however many threads have it.
 *
 * A thread that parks or waits for a monitor gets none: it is always in futex.
 */
#ifndef JDIAG_COLLECTORS_SESSION_KERNEL_WAITS_H
#define JDIAG_COLLECTORS_SESSION_KERNEL_WAITS_H

#include "collectors/session/thread_reader.h"
#include "proc/sleep.h"

#define KERNEL_WAITS_MAX_PLACES 65536

/* Borrows what it is given. */
struct kernel_waits {
	struct target *target;
	struct stack_reader *stacks;
	struct thread_reader *reader;
	struct model *model;
	struct table places;
	int64_t busy_until_ns; /* limits the rate of readings */
	bool is_syscall_hidden;
};

/* What was seen of a thread a moment ago. */
struct sleeping_thread {
	uint32_t tid;
	uint32_t host_tid; /* 0 if it is not known */
	stack_id stack;
	struct frame_regs top;
	struct frame_regs anchor; /* zero if it is not known */
	int64_t syscall;	  /* NO_SYSCALL if it is not known */
};

void kernel_waits_init(struct kernel_waits *waits, struct stack_reader *stacks,
		       struct thread_reader *reader);
void kernel_waits_deinit(struct kernel_waits *waits);

/* For each wall-clock sample with STATE_NATIVE_WAIT. */
void kernel_waits_note(struct kernel_waits *waits, const struct sleeping_thread *thread);

/* Adds the frames to those samples. A frame that differed between two readings is left out. */
void kernel_waits_add_frames(struct kernel_waits *waits);

/* For a thread dump: reads the frames now, leaf first. Returns how many there are. */
size_t kernel_waits_read(struct kernel_waits *waits, const struct sleeping_thread *thread,
			 frame_id frames[2]);

#endif
