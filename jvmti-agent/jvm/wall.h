/*
 * Wall-clock sampling, on the worker. Only changes are sent: a thread whose CPU clock has not moved
 * still has the same stack. This sampler never signals a thread in native code, so it interrupts no
 * sleep or system call.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WALL_H
#define JDIAG_JVMTI_AGENT_JVM_WALL_H

#include "jvmti-agent/shared/agent.h"

/* Runs one round: checks every thread once, then sends ROUND_END. Returns false if the time ran out
 * first. */
bool wall_sample_round(struct agent_session *session, JNIEnv *jni);

/* Call once, after the last round. */
void wall_end(struct agent_session *session);

#endif
