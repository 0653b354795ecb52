#include "jvmti-agent/jvm/shutdown_hook.h"

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/shared/os.h"

#define FIRST_RELEASE 26
#define LAST_RELEASE 27
#define LOCAL_REFERENCES 8

/* HotSpot counts a callback as running a little longer than the agent does. */
#define QUIET_MILLISECONDS 20
#define WAIT_MAX_MILLISECONDS 1000

/* Calls a method of Runtime with the hook. It throws if the JVM is already exiting. */
static void call_runtime(JNIEnv *jni, const char *name, const char *signature, bool has_result)
{
	jclass class = (*jni)->FindClass(jni, "java/lang/Runtime");
	jmethodID get =
		class ? (*jni)->GetStaticMethodID(jni, class, "getRuntime", "()Ljava/lang/Runtime;")
		      : NULL;
	jmethodID method = get ? (*jni)->GetMethodID(jni, class, name, signature) : NULL;
	jobject runtime = method ? (*jni)->CallStaticObjectMethod(jni, class, get) : NULL;
	(*jni)->ExceptionClear(jni);
	if (runtime && has_result)
		(*jni)->CallBooleanMethod(jni, runtime, method, agent.shutdown_hook);
	else if (runtime)
		(*jni)->CallVoidMethod(jni, runtime, method, agent.shutdown_hook);
	(*jni)->ExceptionClear(jni);
}

void shutdown_hook_add(JNIEnv *jni)
{
	if (agent.jvmti_major < FIRST_RELEASE || agent.jvmti_major > LAST_RELEASE)
		return;
	if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK) {
		jclass class = agent.vm.thread_class;
		jmethodID create =
			(*jni)->GetMethodID(jni, class, "<init>", "(Ljava/lang/String;)V");
		jstring name = create ? (*jni)->NewStringUTF(jni, "jdiag-shutdown") : NULL;
		jobject hook = name ? (*jni)->NewObject(jni, class, create, name) : NULL;
		(*jni)->ExceptionClear(jni);
		agent.shutdown_hook = hook ? (*jni)->NewGlobalRef(jni, hook) : NULL;
		if (agent.shutdown_hook)
			call_runtime(jni, "addShutdownHook", "(Ljava/lang/Thread;)V", false);
		(*jni)->PopLocalFrame(jni, NULL);
	}
	(*jni)->ExceptionClear(jni);
}

void shutdown_hook_remove(JNIEnv *jni)
{
	if (!agent.shutdown_hook)
		return;
	if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK) {
		call_runtime(jni, "removeShutdownHook", "(Ljava/lang/Thread;)Z", true);
		(*jni)->PopLocalFrame(jni, NULL);
	}
	(*jni)->ExceptionClear(jni);
	(*jni)->DeleteGlobalRef(jni, agent.shutdown_hook);
	agent.shutdown_hook = NULL;
}

bool shutdown_hook_on_thread_start(JNIEnv *jni, jthread thread)
{
	static const jvmtiEvent events[] = {JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
					    JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
					    JVMTI_EVENT_MONITOR_CONTENDED_ENTERED,
					    JVMTI_EVENT_CLASS_LOAD,
					    JVMTI_EVENT_CLASS_PREPARE,
					    JVMTI_EVENT_THREAD_START,
					    JVMTI_EVENT_THREAD_END};
	if (!agent.shutdown_hook || !(*jni)->IsSameObject(jni, thread, agent.shutdown_hook))
		return false;
	for (size_t i = 0; i < sizeof events / sizeof *events; i++)
		jvmti_set_event(events[i], false);

	/* This callback is one of those that are running. The JVM waits for its hooks to end. */
	for (int waited = 0, quiet = 0;
	     quiet < QUIET_MILLISECONDS && waited < WAIT_MAX_MILLISECONDS; waited++) {
		quiet = agent.inflight > 1 ? 0 : quiet + 1;
		os_sleep(MILLISECOND);
	}
	return true;
}
