/* Thread dumps through JVMTI, for a JVM whose attach mechanism is switched off. */
#ifndef JDIAG_JVMTI_AGENT_JVM_THREAD_DUMP_H
#define JDIAG_JVMTI_AGENT_JVM_THREAD_DUMP_H

#include "jvmti-agent/shared/agent.h"

/* Adds the JVMTI capabilities that HotSpot grants only at start-up. */
bool thread_dump_add_capabilities(void);

/*
 * Worker: sends every thread and its locks, then DUMP_END. The threads are read one after the
 * other, so only threads that do not run meanwhile are certain to be consistent with each other.
 */
void thread_dump_send(struct agent_session *session, JNIEnv *jni);

#endif
