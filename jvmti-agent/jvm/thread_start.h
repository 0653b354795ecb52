/*
 * The start of a Java thread. JVMTI does not say who started it, so the agent reports the next
 * best: the class of the code that it was given to run.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_THREAD_START_H
#define JDIAG_JVMTI_AGENT_JVM_THREAD_START_H

#include "jvmti-agent/shared/agent.h"

/* On the new thread, before it has run any Java code. */
void thread_start_report(struct agent_session *session, JNIEnv *jni, jthread thread);

#endif
