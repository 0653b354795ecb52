/*
 * Allocation sampling through JVMTI's SampledObjectAlloc event (JDK 11 and later). The worker
 * begins and ends it; the callback runs on the allocating thread.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_ALLOC_H
#define JDIAG_JVMTI_AGENT_JVM_ALLOC_H

#include "jvmti-agent/shared/agent.h"

enum protocol_start_error alloc_begin(struct agent_session *session);
void alloc_adjust_rates(struct agent_session *session);
void alloc_end(struct agent_session *session);

/* These two run on the thread itself. `slot` may be NULL. */
void alloc_on_thread_start(struct agent_session *session, struct thread_slot *slot);
void alloc_on_thread_end(struct agent_session *session, JNIEnv *jni,
			 const struct thread_slot *slot);

void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
			     jclass class, jlong size);

#endif
