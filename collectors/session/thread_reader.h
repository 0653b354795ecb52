/*
 * Reads a JVM's threads from outside. A thread that is blocked in HotSpot is read from memory. The
 * others need ptrace, which a helper process does; it is started when it is first needed.
 */
#ifndef JDIAG_COLLECTORS_SESSION_THREAD_READER_H
#define JDIAG_COLLECTORS_SESSION_THREAD_READER_H

#include "collectors/session/stack_reader.h"
#include "hotspot/safepoint.h"
#include "hotspot/vm_threads.h"

/* A zeroed one may be deinitialised. Not to be moved once it is open. */
struct thread_reader {
	struct target *target;
	struct stack_reader *stacks;
	bool is_open;
	struct objects objects;
	struct table java_threads;
	struct safepoint_probe safepoint;

	struct helper tracer;
	int tracer_failures;
	int file; /* shared with the tracer */
	uint8_t *stack;
	int64_t longest_stop_ns;
	bool was_refused; /* a running thread could not be stopped, for lack of rights */
	bool has_timed_out;
};

/* One thread. Its stack is in the stack reader's `walk`. */
struct thread_snapshot {
	bool is_java; /* the next two are set only then */
	struct vm_thread vm_thread;
	struct thread_object object;
	bool is_running;
	struct frame_regs top; /* zero if the stack was read from the JavaFrameAnchor */
};

/* Fails, with the reason, if this JVM's stacks cannot be read. Does nothing if it is open. */
int thread_reader_open(struct thread_reader *reader, struct target *target,
		       struct stack_reader *stacks, const struct error *why_no_memory,
		       struct error *err);
void thread_reader_deinit(struct thread_reader *reader);

/* Reads the list of threads again. Call it before each round. */
void thread_reader_refresh(struct thread_reader *reader);

/* With `skips_native`, a Java thread in native code is never stopped, and may have no native
 * frames. */
void thread_reader_read(struct thread_reader *reader, const struct task *task,
			unsigned walk_options, bool skips_native, struct thread_snapshot *result);

enum safepoint_state thread_reader_safepoint_state(const struct thread_reader *reader);

/* Whether it is certain that no safepoint is under way or being waited for. */
bool thread_reader_is_between_safepoints(const struct thread_reader *reader);

/* Walks a thread that is outside Java code and stays there. Returns whether there is a stack. */
bool thread_reader_walk_from_anchor(struct thread_reader *reader, const struct vm_thread *thread,
				    unsigned walk_options);

/* Whether the JVM is waiting for its threads to come to a safepoint. */
enum tristate thread_reader_safepoint_pending(const struct thread_reader *reader);

#endif
