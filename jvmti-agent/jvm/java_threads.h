/*
 * Associates thread slots with Java threads, and reads the threads' names and states.
 *
 * A slot holds a global reference to its Thread object. The thread deletes the reference when it
 * ends, which can happen while the worker uses it. So the worker borrows the reference. If the
 * thread has ended when the worker returns it, the worker deletes it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_JAVA_THREADS_H
#define JDIAG_JVMTI_AGENT_JVM_JAVA_THREADS_H

#include "jvmti-agent/shared/agent.h"

/* Only the worker calls these two, and java_threads_borrow and java_threads_return. */
void java_threads_begin(struct agent_session *session, JNIEnv *jni);
void java_threads_end(struct agent_session *session, JNIEnv *jni);

/*
 * Without JVMTI, no thread reports its start or end. java_threads_list then registers the threads
 * that the JDK lists, and java_threads_has_detached deactivates the slot of a thread that has left
 * the JVM.
 */
void java_threads_list(struct agent_session *session, JNIEnv *jni);
bool java_threads_has_detached(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			       jthread thread);

/* The thread on which a callback runs. */
struct callback_thread {
	JNIEnv *jni;
	jthread thread;
	struct thread_slot *slot; /* or NULL */
	bool owns_slot;		  /* false for a virtual thread: `slot` is its carrier's */
};

/* Takes the thread table's lock only if the slot is not in the cache. */
struct callback_thread java_threads_current(struct agent_session *session, JNIEnv *jni,
					    jthread thread);

/* NULL if the slot has no Java thread. */
jthread java_threads_borrow(struct thread_slot *slot);
void java_threads_return(JNIEnv *jni, struct thread_slot *slot, jthread thread);

/*
 * On a JDK with virtual threads, each JVMTI call about another thread visits all threads
 * (JvmtiVTMSTransitionDisabler). So the next two functions read the Thread object's fields.
 */

/* Returns JVMTI_THREAD_STATE_* bits, or 0 if the state is unknown. */
jint java_threads_state(JNIEnv *jni, jthread thread);

/* Reads the thread's current name, and reports it as its name since `time_ns`. */
void java_threads_read_name(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
			    jthread thread, int64_t time_ns);

/* Returns a Java thread's tid, or 0 if it has ended. Sets `vm_thread` to its JavaThread. */
uint32_t java_threads_identify(const struct agent_session *session, JNIEnv *jni, jthread thread,
			       uintptr_t *vm_thread);

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

/* Reads the JavaThread of a thread that may be running or have exited. All zero on failure. */
struct vm_thread_view java_threads_view(const struct agent_session *session,
					const struct thread_slot *slot);

#endif
