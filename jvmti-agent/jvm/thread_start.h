/*
 * Reports the start of a Java thread. JVMTI does not say which code started it, so the agent
 * reports the class of the task that the thread will run.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_THREAD_START_H
#define JDIAG_JVMTI_AGENT_JVM_THREAD_START_H

#include "jvmti-agent/shared/agent.h"

/* Call on the new thread, before it runs any Java code. */
void thread_start_report(struct agent_session *session, JNIEnv *jni, jthread thread, uint32_t tid);

#endif
