/* Takes the wall-clock sample of one thread that has run since its last one. On the worker. */
#ifndef JDIAG_JVMTI_AGENT_JVM_WALL_SAMPLE_H
#define JDIAG_JVMTI_AGENT_JVM_WALL_SAMPLE_H

#include "jvmti-agent/jvm/stack_traces.h"

/* `cpu_ns` is the thread's CPU clock, read just before. */
void wall_sample_thread(struct trace_batch *batch, struct thread_slot *slot, int64_t cpu_ns);

/* If the signal handler still owes a sample, says that the thread has left its last stack. */
void wall_sample_give_up_request(struct agent_session *session, struct thread_slot *slot);

/* The batch's on_stack. */
void wall_sample_on_stack(struct trace_batch *batch, const struct trace_request *request,
			  const jvmtiStackInfo *stack);

/* A thread's first sample covers the time since the thread or the capture started. */
int64_t wall_sample_start_ns(const struct agent_session *session, const struct thread_slot *slot);

enum protocol_state wall_sample_state_for(jint jvmti_state);
bool wall_sample_has_not_run(const struct thread_slot *slot, int64_t cpu_ns);

/*
 * The thread keeps this sample for as long as its CPU clock stays at `unchanged_cpu_ns`. With
 * NO_TIME it is sampled again in the next round.
 */
void wall_sample_emit(struct agent_session *session, struct thread_slot *slot,
		      struct record_sample *sample, const void *frames, const void *stack,
		      int64_t unchanged_cpu_ns);

#endif
