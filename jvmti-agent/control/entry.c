/* The agent's entry points. They only initialise state and arrange for a thread to start. */

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "jvmti-agent/control/control.h"
#include "jvmti-agent/control/listener.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/jvmti_env.h"
#include "jvmti-agent/jvm/thread_dump.h"
#include "jvmti-agent/jvm/vm_discovery.h"

struct agent agent;

static void set_up(JavaVM *java)
{
	if (agent.java)
		return;
	agent.java = java;
	vm_find_library(&agent.vm, java);
}

/*
 * The path from which this library was loaded disappears when the CLI exits, but the next CLI
 * should reuse this copy. glibc finds a loaded library by its SONAME. musl finds it only by its
 * file, so there the agent keeps a file descriptor open. It does not with glibc, because an open
 * descriptor would prevent a CRaC checkpoint.
 */
static void keep_own_file_open(void)
{
	Dl_info info;
	if (!agent.is_own_file_open && !dlsym(RTLD_DEFAULT, "gnu_get_libc_version") &&
	    dladdr(&agent, &info))
		agent.is_own_file_open = open(info.dli_fname, O_RDONLY | O_CLOEXEC) >= 0;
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

/* `options` is the path of the CLI's socket. If that CLI no longer listens, nothing starts. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java, char *options, void *reserved)
{
	(void)reserved;
	keep_own_file_open();
	int fd = options ? connect_to(options) : -1;
	if (fd < 0)
		return JNI_ERR;
	set_up(java);
	return control_accept(fd) ? JNI_OK : JNI_ERR;
}

/* Always succeeds: a failure here would keep the JVM from starting. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
	(void)options, (void)reserved;
	set_up(java);
	if (!agent.on_vm_init && jvmti_env_create()) {
		agent.on_vm_init = listener_start;
		agent.on_vm_death = listener_clean_up;
		agent.can_dump = thread_dump_add_capabilities();
		jvmti_set_event(JVMTI_EVENT_VM_INIT, true);
	}
	return JNI_OK;
}
