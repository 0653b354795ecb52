/*
 * Monitor contention. A wait is reported when it begins, while the thread has nothing better to do
 * and does not hold the lock, so one that never ends is known too. Under load the governor has
 * only some beginnings reported; a long wait that was passed over is reported when it ends.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_MONITORS_H
#define JDIAG_JVMTI_AGENT_JVM_MONITORS_H

#include "jvmti-agent/shared/agent.h"

/* These are for the naming thread. */
enum protocol_start_error monitors_begin(void);

/* Reports the threads that are blocked already. Returns whether there are any. */
bool monitors_find_prior_waits(struct agent_session *session, JNIEnv *jni);

/* No event need end such a wait, so they are polled. Returns whether any goes on. */
bool monitors_check_prior_waits(struct agent_session *session, JNIEnv *jni);

/* Reports the open waits that were passed over, and switches the events off. */
void monitors_end(struct agent_session *session, JNIEnv *jni);

void JNICALL monitors_on_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);
void JNICALL monitors_on_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);

#endif
