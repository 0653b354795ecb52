/*
 * Creates jmethodIDs and resolves them to names and line tables. Each id is resolved once, soon
 * after it first appears in a record, because its class can be unloaded at any time. The agent
 * never dereferences an id.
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

/* Worker: sends a METHOD record for each queued id. */
void methods_resolve_pending(struct agent_session *session, JNIEnv *jni);

/* The same. Returns true if all methods in records before ring position `written` are resolved. */
bool methods_resolve_up_to(struct agent_session *session, JNIEnv *jni, uint64_t written);

/*
 * Worker: AsyncGetCallTrace reports only methods that already have an id, so these create the ids.
 * methods_create_ids works through the loaded classes until `until_ns`, and returns true when all
 * are done.
 */
void methods_begin_ids(struct methods *methods);
bool methods_create_ids(struct methods *methods, JNIEnv *jni, int64_t until_ns);
void methods_end_ids(struct methods *methods, JNIEnv *jni);

void JNICALL methods_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
void JNICALL methods_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

#endif
