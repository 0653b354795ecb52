/*
 * Method ids: making sure that methods have them, and naming each once, soon after it is first
 * seen, since its class may be unloaded at any time. An id is never dereferenced.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_METHODS_H
#define JDIAG_JVMTI_AGENT_JVM_METHODS_H

#include "jvmti-agent/shared/agent.h"

struct methods *methods_create(void); /* NULL on failure */
void methods_destroy(struct methods *methods);

/*
 * Control thread: queues the jmethodIDs in a record for the worker, if the agent resolves methods
 * in this session. Returns whether any of them was new.
 */
bool methods_collect_ids(struct agent_session *session, const struct record_header *record);

/* Naming thread: sends the names of the methods noticed so far. */
void methods_resolve_pending(struct agent_session *session, JNIEnv *jni);

/* Likewise, and returns whether that was all of those in the ring up to the position `written`. */
bool methods_resolve_up_to(struct agent_session *session, JNIEnv *jni, uint64_t written);

/*
 * Naming thread: AsyncGetCallTrace reports only methods that already have an id. These create the
 * ids; methods_create_ids does so until `until_ns` and returns whether it has finished.
 */
void methods_begin_ids(struct methods *methods);
bool methods_create_ids(struct methods *methods, JNIEnv *jni, int64_t until_ns);
void methods_end_ids(struct methods *methods, JNIEnv *jni);

void JNICALL methods_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
void JNICALL methods_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

#endif
