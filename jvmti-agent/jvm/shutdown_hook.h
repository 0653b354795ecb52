/*
 * Turns the JVMTI events off when the JVM begins to exit. JDK 26 and 27 wait at exit for running
 * callbacks, and block safepoints meanwhile. If a callback is waiting for a safepoint, the JVM
 * hangs for 60 s (JDK-8387045). The hook is a thread that runs nothing; its ThreadStart event does
 * the work.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_SHUTDOWN_HOOK_H
#define JDIAG_JVMTI_AGENT_JVM_SHUTDOWN_HOOK_H

#include "jvmti-agent/shared/agent.h"

/* For the worker thread. Remove it only when no callback is running. */
void shutdown_hook_add(JNIEnv *jni);
void shutdown_hook_remove(JNIEnv *jni);

/* For the ThreadStart callback. Returns whether the thread is the hook. */
bool shutdown_hook_on_thread_start(JNIEnv *jni, jthread thread);

#endif
