/*
 * Allocation sampling through JVMTI's SampledObjectAlloc event (JDK 11 and later). The worker
 * begins and ends it; the callback runs on the allocating thread.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_ALLOC_H
#define JDIAG_JVMTI_AGENT_JVM_ALLOC_H

#include "jvmti-agent/shared/agent.h"

enum protocol_start_error alloc_begin(struct agent_session *session);
void alloc_adjust_rates(struct agent_session *session);
void alloc_end(void);

/* Runs on the new thread. */
void alloc_on_thread_start(struct agent_session *session, JNIEnv *jni, jthread thread);

void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
			     jclass class, jlong size);

#endif
