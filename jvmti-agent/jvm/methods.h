/*
 * Method ids: making sure that methods have them, and naming each once, soon after it is first
 * seen, since its class may be unloaded at any time. An id is never dereferenced.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_METHODS_H
#define JDIAG_JVMTI_AGENT_JVM_METHODS_H

#include <jvmti.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "jvmti-agent/protocol.h"

struct methods {
	/* The clock thread appends to `seen`, and the naming thread follows it. */
	uint64_t *seen;
	_Atomic uint32_t seen_count;
	_Atomic uint32_t resolved_count;
	uint32_t *index; /* the clock thread's hash of `seen` */
	uint32_t index_size;
	_Atomic bool unloading; /* a method went before it was named, so there is reason to hurry */

	/* The naming thread's sweep of the classes that were loaded before the capture. */
	jclass *classes;
	jint class_count;
	jint swept_count;
};

struct agent_session;

bool methods_init(struct methods *methods);
void methods_deinit(struct methods *methods);

/* Clock thread: notes the methods in a record, if the agent `names` them. Returns whether any was
 * new. */
bool methods_collect_ids(struct methods *methods, const struct record_header *record,
			 bool resolves_methods);

/* Naming thread: sends the names of the methods noticed so far. */
void methods_resolve_pending(struct agent_session *session, JNIEnv *jni);

/* Likewise, and returns whether that was all of those in the ring up to the position `written`. */
bool methods_resolve_up_to(struct agent_session *session, JNIEnv *jni, uint64_t written);

/*
 * Naming thread: AsyncGetCallTrace reports only methods that already have an id. These create the
 * ids; methods_sweep does so until `until_ns` and returns whether it has finished.
 */
void methods_begin_ids(struct methods *methods);
bool methods_sweep(struct methods *methods, JNIEnv *jni, int64_t until_ns);
void methods_end_ids(struct methods *methods, JNIEnv *jni);

void JNICALL methods_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
void JNICALL methods_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

#endif
