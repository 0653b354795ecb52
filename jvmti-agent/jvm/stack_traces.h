/* Samples that are taken in a callback or through JVMTI, rather than in the signal handler. */
#ifndef JDIAG_JVMTI_AGENT_JVM_STACK_TRACES_H
#define JDIAG_JVMTI_AGENT_JVM_STACK_TRACES_H

#include "jvmti-agent/jvm/java_threads.h"

#define TRACE_BATCH_MAX 64

/* For a callback: sends the sample with the calling thread's stack and the name of `subject`. */
bool stack_traces_emit_own(struct agent_session *session, const struct callback_thread *caller,
			   struct record_sample *sample, jclass subject);

/* What the naming thread wants to know about one borrowed thread. */
struct trace_request {
	struct thread_slot *slot;
	jthread thread;
	int64_t value; /* the caller's own */
};

/*
 * Stacks for the naming thread. Where the JVM stops every thread to take one stack, they are
 * taken in batches; elsewhere a sleeping thread is not even woken.
 */
struct trace_batch {
	struct agent_session *session;
	JNIEnv *jni;
	enum protocol_event event; /* which pays for the pauses */
	void (*on_stack)(struct trace_batch *batch, const struct trace_request *request,
			 const jvmtiStackInfo *stack);
	jint count;
	struct trace_request requests[TRACE_BATCH_MAX];
};

/* Each request that succeeds is delivered; each thread is given back. */
void stack_traces_request(struct trace_batch *batch, struct trace_request request);
void stack_traces_flush(struct trace_batch *batch);

/*
 * Naming thread: copies the stack of a thread that is outside Java code to the session's
 * `stack_copy`, from the sample's registers if it has them. Fails if there is none.
 */
bool stack_traces_copy_other(struct agent_session *session, const struct thread_slot *slot,
			     const struct vm_thread_view *view, struct record_sample *sample);

/* Naming thread, between many copies. Returns false if the CLI has stopped reading. */
bool stack_traces_wait_for_ring(const struct agent_session *session);

#endif
