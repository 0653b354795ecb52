/* Where the JVM enters the agent. Neither way in does more than set up and start a thread. */

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "jvmti-agent/jvm/alloc.h"
#include "jvmti-agent/jvm/calls.h"
#include "jvmti-agent/jvm/dump.h"
#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/monitors.h"
#include "jvmti-agent/listener.h"
#include "jvmti-agent/session.h"

struct agent agent;

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti, (void)jni, (void)thread;
	listener_start();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(void)jvmti, (void)jni;
	agent.vm_dead = true;
	if (agent.loaded_at_start)
		listener_clean_up();
}

static void copy_property(const char *name, char *text, size_t size)
{
	char *value;
	if (JVMTI(GetSystemProperty, name, &value)) {
		snprintf(text, size, "%s", value);
		jvmti_free(value);
	}
}

/* One JVMTI environment serves every capture, since HotSpot never quite frees one. */
static bool set_up(JavaVM *java)
{
	if (agent.jvmti)
		return true;
	if ((*java)->GetEnv(java, (void **)&agent.jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
		agent.jvmti = NULL;
		return false;
	}
	agent.java = java;
	jint version = 0;
	if (JVMTI(GetVersionNumber, &version))
		agent.jvmti_major =
			(version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
	vm_find_library(&agent.vm, java);

	struct record_hello *hello = &agent.hello;
	hello->header = (struct record_header){sizeof *hello, RECORD_HELLO};
	hello->version = PROTOCOL_VERSION;
	hello->can_yield = hello->can_hurry = true;
	hello->has_agct = agent.vm.agct != NULL;
	copy_property("java.vm.name", hello->vm_name, sizeof hello->vm_name);
	copy_property("java.vm.version", hello->vm_version, sizeof hello->vm_version);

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

/*
 * The path that this library came from goes away with the CLI. A descriptor of the same file lets
 * the next CLI load it again as /proc/self/fd/N, and so get this copy rather than a new one.
 */
static void hold_own_image(void)
{
	Dl_info info;
	if (!agent.image_held && dladdr(&agent, &info))
		agent.image_held = open(info.dli_fname, O_RDONLY | O_CLOEXEC) >= 0;
}

static int connect_to(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && connect(fd, (const void *)&address, sizeof address) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

/* `options` is the path of the CLI's socket. If that CLI has given up, nothing is started. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java, char *options, void *reserved)
{
	(void)reserved;
	hold_own_image();
	int fd = options ? connect_to(options) : -1;
	if (fd >= 0 && !set_up(java)) {
		close(fd);
		return JNI_ERR;
	}
	return fd >= 0 && session_accept(fd) ? JNI_OK : JNI_ERR;
}

/* Always succeeds: a failure here would keep the JVM from starting. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
	(void)options, (void)reserved;
	if (!agent.loaded_at_start && set_up(java)) {
		agent.loaded_at_start = true;
		agent.hello.can_dump = dump_reserve_capabilities();
		jvmti_set_event(JVMTI_EVENT_VM_INIT, true);
	}
	return JNI_OK;
}
