/*
 * Reads HotSpot's exact count of the bytes that each thread has allocated, and reports it. The CLI
 * corrects the samples' weights with it; collectors/agent/alloc_weights.h says why.
 *
 * A thread is counted from its start or, if that was before the capture, from its first sample.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_ALLOC_COUNTERS_H
#define JDIAG_JVMTI_AGENT_JVM_ALLOC_COUNTERS_H

#include "jvmti-agent/jvm/java_threads.h"

struct alloc_counters *alloc_counters_create(void); /* NULL on failure */
void alloc_counters_destroy(struct alloc_counters *counters);

/* These three run on the thread itself. They do nothing if it has no slot. */
void alloc_counters_on_thread_start(struct agent_session *session, const struct thread_slot *slot);
void alloc_counters_on_thread_end(struct agent_session *session, JNIEnv *jni,
				  const struct thread_slot *slot);

/* Call for every event of the JVM. Fills in `tlab_bytes`, `placement` and `is_counted`. */
void alloc_counters_on_sample(struct agent_session *session, const struct callback_thread *caller,
			      jobject object, struct protocol_allocation *allocation);

/* For the worker, when sampling has ended: reports the threads that still run. */
void alloc_counters_report_all(struct agent_session *session);

#endif
