/* Takes stack traces outside the signal handler: in JVMTI callbacks and on the worker. */
#ifndef JDIAG_JVMTI_AGENT_JVM_STACK_TRACES_H
#define JDIAG_JVMTI_AGENT_JVM_STACK_TRACES_H

#include "jvmti-agent/jvm/java_threads.h"

#define TRACE_BATCH_MAX 64

/* For a callback: sends the sample with the calling thread's stack and the class `subject`. */
bool stack_traces_emit_own(struct agent_session *session, const struct callback_thread *caller,
			   struct record_sample *sample, jclass subject);

/* The worker's request for the stack of one borrowed thread. */
struct trace_request {
	struct thread_slot *slot;
	jthread thread;
	int64_t value; /* passed to on_stack unchanged */
};

/*
 * The worker's requests for JVMTI stack traces. If a stack trace needs a safepoint, requests are
 * batched. With handshakes they are served one by one, and a sleeping thread is not woken.
 */
struct trace_batch {
	struct agent_session *session;
	JNIEnv *jni;
	enum protocol_event event; /* the governor charges the pauses to this event */
	void (*on_stack)(struct trace_batch *batch, const struct trace_request *request,
			 const jvmtiStackInfo *stack);
	jint count;
	struct trace_request requests[TRACE_BATCH_MAX];
};

/* on_stack is called for each request that succeeds. Every borrowed thread is returned. */
void stack_traces_request(struct trace_batch *batch, struct trace_request request);
void stack_traces_flush(struct trace_batch *batch);

/*
 * Worker: copies the stack of a thread that is outside Java code to session->stack_copy. Starts at
 * the sample's registers if they are set. Returns false if there is nothing to copy.
 */
bool stack_traces_copy_other(struct agent_session *session, const struct thread_slot *slot,
			     const struct vm_thread_view *view, struct record_sample *sample);

/*
 * Worker: waits until the ring has no backlog, and subtracts the time from `allowed_ns`. Sets that
 * to 0 if the CLI has stopped reading.
 */
void stack_traces_wait_for_ring(const struct agent_session *session, int64_t *allowed_ns);

#endif
