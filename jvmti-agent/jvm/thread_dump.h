/* Thread dumps through JVMTI, for a JVM whose attach mechanism is switched off. */
#ifndef JDIAG_JVMTI_AGENT_JVM_THREAD_DUMP_H
#define JDIAG_JVMTI_AGENT_JVM_THREAD_DUMP_H

#include "jvmti-agent/shared/agent.h"

/* Takes the capabilities that HotSpot grants only at start-up. */
bool thread_dump_add_capabilities(void);

/*
 * On the naming thread: sends every thread and its locks, then DUMP_END. The threads are read one
 * after the other, so only those that stand still are sure to fit together.
 */
void thread_dump_send(struct agent_session *session, JNIEnv *jni);

#endif
