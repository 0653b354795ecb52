#include "jvmti-agent/jvm/jvmti_env.h"

#include "jvmti-agent/jvm/alloc.h"
#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/jvm/monitors.h"

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti, (void)jni, (void)thread;
	agent.on_vm_init();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(void)jvmti, (void)jni;
	agent.vm_dead = true;
	if (agent.on_vm_death)
		agent.on_vm_death();
}

/* All captures share one environment, because HotSpot never frees one completely. */
bool jvmti_env_create(void)
{
	if (agent.jvmti)
		return true;
	if ((*agent.java)->GetEnv(agent.java, (void **)&agent.jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
		agent.jvmti = NULL;
		return false;
	}
	jint version = 0;
	if (JVMTI(GetVersionNumber, &version))
		agent.jvmti_major =
			(version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;

	const jvmtiCapabilities capabilities = {.can_get_source_file_name = 1,
						.can_get_line_numbers = 1};
	const jvmtiEventCallbacks callbacks = {
		.VMInit = on_vm_init,
		.VMDeath = on_vm_death,
		.ThreadStart = java_threads_on_start,
		.ThreadEnd = java_threads_on_end,
		.ClassLoad = methods_on_class_load,
		.ClassPrepare = methods_on_class_prepare,
		.MonitorContendedEnter = monitors_on_enter,
		.MonitorContendedEntered = monitors_on_entered,
		.SampledObjectAlloc = alloc_on_sample,
	};
	(void)JVMTI(AddCapabilities, &capabilities);
	(void)JVMTI(SetEventCallbacks, &callbacks, sizeof callbacks);
	jvmti_set_event(JVMTI_EVENT_VM_DEATH, true);
	return true;
}
