/*
 * Ties slots to Java threads, and reads their names.
 *
 * A slot holds a global reference to its Thread object. The thread drops it when it ends, which
 * can be while the naming thread is using it; so the naming thread borrows the reference, and
 * deletes it itself if it is no longer wanted when it comes to give it back.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_JAVA_THREADS_H
#define JDIAG_JVMTI_AGENT_JVM_JAVA_THREADS_H

#include "jvmti-agent/shared/agent.h"

/* For the naming thread, as are borrowing and giving back. */
void java_threads_begin(struct agent_session *session, JNIEnv *jni);
void java_threads_end(struct agent_session *session, JNIEnv *jni);

/*
 * Without JVMTI no thread reports its start or end. The first adopts the threads that the JDK lists
 * now, and the second retires the slot of one that is no longer the JVM's.
 */
void java_threads_list(struct agent_session *session, JNIEnv *jni);
bool java_threads_has_detached(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			       jthread thread);

/* The thread on which a callback runs. */
struct callback_thread {
	JNIEnv *jni;
	jthread thread;
	struct thread_slot *slot; /* or NULL */
	bool owns_slot;		  /* a virtual thread has its carrier's */
};

/* Mostly without the lock. */
struct callback_thread java_threads_current(struct agent_session *session, JNIEnv *jni,
					    jthread thread);

/* NULL if the slot has no Java thread. */
jthread java_threads_borrow(struct thread_slot *slot);
void java_threads_return(JNIEnv *jni, struct thread_slot *slot, jthread thread);

/*
 * Where there are virtual threads, each JVMTI call about another thread visits all threads
 * (JvmtiVTMSTransitionDisabler). So these two read the Thread object's fields.
 */

/* In JVMTI's bits; 0 if it is not known. */
jint java_threads_state(JNIEnv *jni, jthread thread);

/* Reports the name that the thread has now as its name since `time_ns`. */
void java_threads_read_name(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			    jthread thread, int64_t time_ns);

/* The kernel's id of a Java thread, and its JavaThread; 0 if it has ended. */
uint32_t java_threads_identify(const struct agent_session *session, JNIEnv *jni, jthread thread,
			       uintptr_t *vm_thread);

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

/* Of a thread that may be changing or gone. All zero if it cannot be read. */
struct vm_thread_view java_threads_view(const struct agent_session *session,
					const struct thread_slot *slot);

#endif
