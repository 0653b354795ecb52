/*
 * Wall-clock sampling, on the naming thread. Only changes are sent: a thread whose CPU clock
 * stands still is where it was. No signal ever goes to a thread in native code, so no sleep is cut
 * short.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WALL_H
#define JDIAG_JVMTI_AGENT_JVM_WALL_H

#include "jvmti-agent/shared/agent.h"

/* Looks at every thread once. */
void wall_sample_round(struct agent_session *session, JNIEnv *jni);

#endif
