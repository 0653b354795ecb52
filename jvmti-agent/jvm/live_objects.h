/*
 * Finds the sampled objects that survive a garbage collection. Each object is tracked through a
 * weak reference, and counts as a survivor once a younger object has been collected. This works
 * with every collector, whereas JVMTI's garbage collection events also report pauses that free
 * nothing.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_LIVE_OBJECTS_H
#define JDIAG_JVMTI_AGENT_JVM_LIVE_OBJECTS_H

#include "jvmti-agent/shared/agent.h"

struct live_objects *live_objects_create(void); /* NULL on failure */
void live_objects_destroy(struct live_objects *live);

/* The next three are for the allocation callback. */

/* A hash of the code that allocates, which is much cheaper than a stack. */
uint32_t live_objects_site(JNIEnv *jni, jlong size);

/* Whether most of the site's tracked objects have been collected. */
bool live_objects_is_garbage(const struct live_objects *live, uint32_t site);

/* Returns the object's key, or 0 if the table is full. */
uint64_t live_objects_track(struct agent_session *session, JNIEnv *jni, jobject object,
			    uint32_t site);

/* For the worker. Call live_objects_release only when no callback can be running. */
void live_objects_sweep_if_due(struct agent_session *session, JNIEnv *jni);
void live_objects_final_sweep(struct agent_session *session, JNIEnv *jni);
void live_objects_release(struct live_objects *live, JNIEnv *jni);

#endif
