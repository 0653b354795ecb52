/*
 * Takes the wall-clock samples of many waiting Java threads together, with two system calls for all
 * of them. Any thread that is not simply waiting is passed on to wall_sample.h. On the worker.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WALL_BATCH_H
#define JDIAG_JVMTI_AGENT_JVM_WALL_BATCH_H

#include "jvmti-agent/jvm/stack_traces.h"

#define WALL_BATCH_MAX 32

struct batched_thread {
	struct thread_slot *slot;
	int64_t cpu_ns;
	jthread thread; /* borrowed while its stack is being copied */
	struct vm_thread_view view;
	enum protocol_state state;
	const void *stack;
	uint32_t stack_bytes;
	const struct protocol_anchor *anchor_after;
};

/* For one round. All but `traces` starts as zeros. */
struct wall_batch {
	struct trace_batch *traces;
	uint32_t exact_native_waits;
	size_t count;
	struct batched_thread threads[WALL_BATCH_MAX];
};

/* Samples a thread that has run, now or in wall_batch_flush. `cpu_ns` is its CPU clock. */
void wall_batch_add(struct wall_batch *batch, struct thread_slot *slot, int64_t cpu_ns);
void wall_batch_flush(struct wall_batch *batch);

/* Call for a thread that has not run. Reads its name, if its last sample did not. */
void wall_batch_catch_up_name(struct wall_batch *batch, struct thread_slot *slot);

#endif
