/*
 * Samples monitor contention. A wait is reported when it begins: the thread must wait anyway and
 * does not hold the lock yet, and a wait that never ends is reported too. If there are many waits,
 * only a share of them is sampled. A long wait that was not sampled is reported when it
 * ends.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_MONITORS_H
#define JDIAG_JVMTI_AGENT_JVM_MONITORS_H

#include "jvmti-agent/shared/agent.h"

/* The worker calls these five functions. */
enum protocol_start_error monitors_begin(struct agent_session *session);
void monitors_adjust_rate(struct agent_session *session);

/* Reports the threads that are blocked already. Returns whether there are any. */
bool monitors_find_prior_waits(struct agent_session *session, JNIEnv *jni);

/* Such a wait may end without an event, so this polls them. Returns true if any continues. */
bool monitors_check_prior_waits(struct agent_session *session, JNIEnv *jni);

/* Reports the unfinished waits that were not sampled, and disables the JVMTI events. */
void monitors_end(struct agent_session *session, JNIEnv *jni);

void JNICALL monitors_on_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);
void JNICALL monitors_on_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);

#endif
