/*
 * Which sampled objects outlive a collection. Each is watched through a weak reference, and has
 * survived once a younger one has been collected. That holds with every collector, where JVMTI's
 * own events also report pauses that free nothing.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_LIVE_OBJECTS_H
#define JDIAG_JVMTI_AGENT_JVM_LIVE_OBJECTS_H

#include "jvmti-agent/shared/agent.h"

struct live_objects *live_objects_create(void); /* NULL on failure */
void live_objects_destroy(struct live_objects *live);

/* For the allocation callback. Returns the object's key, or 0 if there is no room for it. */
uint64_t live_objects_track(struct agent_session *session, JNIEnv *jni, jobject object);

/* These are for the naming thread; live_objects_release once no callback can be under way. */
void live_objects_sweep_if_due(struct agent_session *session, JNIEnv *jni);
void live_objects_final_sweep(struct agent_session *session, JNIEnv *jni);
void live_objects_release(struct live_objects *live, JNIEnv *jni);

#endif
