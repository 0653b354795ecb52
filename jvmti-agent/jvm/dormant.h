/*
 * Spares the wall-clock sampler a system call for each of thousands of idle threads. A dormant
 * thread is one whose whole Java stack is, byte for byte, what it was when its CPU clock was last
 * seen to stand still. All of this runs on the naming thread.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_DORMANT_H
#define JDIAG_JVMTI_AGENT_JVM_DORMANT_H

#include "jvmti-agent/agent.h"

#define DORMANT_GROUP 64

/* A bit for each of DORMANT_GROUP slots from `first`: whether its thread is still dormant. */
uint64_t dormant_among(struct session *session, uint32_t first);

/* What the CPU clock says of a thread that was not found dormant. */
void dormant_note_still(struct session *session, JNIEnv *jni, struct slot *slot);
void dormant_note_moved(struct slot *slot);

#endif
