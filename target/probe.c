#include "target/probe.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/secret.h"
#include "core/text.h"
#include "helper/attach_wire.h"
#include "hotspot/klass.h"
#include "jvmti-agent/protocol.h"
#include "target/blocked_output.h"
#include "target/headroom.h"
#include "target/open_jvm.h"

#define NAME_BYTES 108

/* jdiag needs at most three of each. The rest is for what the application takes meanwhile. */
#define MIN_FREE_THREADS 16
#define MIN_FREE_DESCRIPTORS 16

/*
 * A native thread that attaches has no Thread object for about 0.2 ms. At these rates, the chance
 * of meeting one is 1 in 50,000 and 1 in 1,000.
 */
#define SOME_ATTACHES_PER_SECOND 0.1
#define MANY_ATTACHES_PER_SECOND 5

static bool handles_quit(struct target *target)
{
	if (target->status.lists_signals &&
	    !(target->status.caught_signals & UINT64_C(1) << (SIGQUIT - 1)))
		return false;
	if (tasks_have_name(target->proc_fd, "Signal Dispatcher"))
		return true;

	/* Older updates of JDK 8 do not name native threads. With -Xrs, the handler is not
	 * HotSpot's. */
	return !target_has(target, FEATURE_NAMES_THREADS) &&
	       !tasks_have_name(target->proc_fd, "VM Thread") && target->perfdata.complete &&
	       !strstr(perfdata_text(&target->perfdata, "java.rt.vmArgs"), "-Xrs") &&
	       target_flag(target, "ReduceSignalUsage") != TRISTATE_YES;
}

/* The environment is searched for this one flag, and not kept. */
static bool environment_disables_attach(struct target *target, bool *hidden)
{
	AUTO_BUFFER struct buffer text = secret_buffer();
	*hidden |= !target_read_proc(target, "environ", &text);
	bool disables = false;
	for (size_t at = 0; at < text.length;) {
		const char *variable = buffer_text(&text) + at;
		size_t length = strlen(variable);
		if (text_starts_with(variable, "JAVA_TOOL_OPTIONS=") ||
		    text_starts_with(variable, "JDK_JAVA_OPTIONS=") ||
		    text_starts_with(variable, "_JAVA_OPTIONS=")) {
			disables |= strstr(variable, "+DisableAttachMechanism") != NULL;
			*hidden |= strchr(variable, '@') || strstr(variable, "VMOptionsFile");
		}
		at += length + 1;
	}
	return disables;
}

static void probe_attach_flag(struct target *target, struct target_probe *probe)
{
	/* The first character of this counter says whether attach is supported. */
	const char *capabilities = perfdata_text(&target->perfdata, "sun.rt.jvmCapabilities");
	if (*capabilities) {
		probe->attach_disabled = *capabilities == '0';
		return;
	}
	probe->attach_disabled = target_flag(target, "DisableAttachMechanism") == TRISTATE_YES;
	if (target_vmstructs(target)->entries.count)
		return;
	probe->options_hidden =
		!target->command_line.is_launcher || target->command_line.has_option_files;
	probe->attach_disabled |= environment_disables_attach(target, &probe->options_hidden);
}

/* The kernel goes on listing a socket under its name after the file is deleted. */
static bool has_socket_named(struct target *target, const char *name)
{
	AUTO_BUFFER struct buffer sockets = {0};
	return target_read_proc(target, "net/unix", &sockets) &&
	       strstr(buffer_text(&sockets), name);
}

static void probe_deleted_socket(struct target *target, struct target_probe *probe)
{
	/* JDK-8225690 made HotSpot replace a deleted socket; it was backported to 8 and 11. */
	char name[NAME_BYTES];
	snprintf(name, sizeof name, ATTACH_SOCKET_FILE ".tmp", target->status.namespace_pid);
	if (target_has(target, FEATURE_REPLACES_SOCKET) || !has_socket_named(target, name))
		return;
	probe->conditions |= WITH_DELETED_SOCKET;
	struct library *jvm = libraries_at(&target->libraries, target->jvm_library);
	probe->socket_lost = !libraries_find_symbol(&target->libraries, jvm,
						    "_ZN14AttachListener17check_socket_fileEv");
}

static unsigned find_shortages(struct target *target, unsigned heap_shortages)
{
	unsigned lacks = 0;
	if (headroom_threads(target) < MIN_FREE_THREADS)
		lacks |= RESOURCE_THREADS;
	if (headroom_descriptors(target) < MIN_FREE_DESCRIPTORS)
		lacks |= RESOURCE_DESCRIPTORS;
	if (heap_shortages & (HEAP_TOO_FULL_FOR_THREAD | HEAP_THREAD_COULD_KILL))
		lacks |= RESOURCE_SOME_HEAP | RESOURCE_HEAP;
	else if (heap_shortages & HEAP_FULL)
		lacks |= RESOURCE_HEAP;
	return lacks;
}

static bool has_socket_file(struct target *target, const char *path)
{
	return helper_call(&target->helper, HELPER_CHECK_SOCKET, path) == 0;
}

static bool is_protected(const struct target *target)
{
	const struct proc_status *status = &target->status;
	bool has_own_ids = geteuid() == status->uid && getegid() == status->gid;
	return !target->can_inspect &&
	       (has_own_ids || (status->uid && status->permitted_capabilities));
}

struct target_probe probe_with_heap_result(struct target *target, unsigned heap_shortages)
{
	struct target_probe probe = {
		.version = target->version,
		.uid = target->status.uid,
		.gid = target->status.gid,
		.can_inspect = target->can_inspect && target->helper.can_access_target,
		.is_protected = is_protected(target),
		.can_read_memory = target->memory.fd >= 0,
		.ptrace_scope = proc_ptrace_scope(),
		.stopped = target_is_stopped(target),
		.starting = target_is_starting(target),
		.headroom_bytes = cgroup_headroom_bytes(&target->cgroup),
		.lacks = find_shortages(target, heap_shortages),
		.conditions = target_flag(target, "UseShenandoahGC") == TRISTATE_YES
				      ? WITH_SHENANDOAH
				      : 0,
		.dynamic_loading_off =
			target_flag(target, "EnableDynamicAgentLoading") == TRISTATE_NO,
	};
	char path[NAME_BYTES];
	snprintf(path, sizeof path, PROTOCOL_SOCKET_FILE, target->status.namespace_pid);
	probe.agent_listens =
		(has_socket_file(target, path) || maps_find(&target->maps, "/libjdiag.so")) &&
		tasks_have_name(target->proc_fd, "jdiag-listener");

	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, target->status.namespace_pid);
	probe.has_attach_socket = has_socket_file(target, path);
	if (!probe.has_attach_socket && probe.can_inspect) {
		probe.handles_quit = handles_quit(target);
		probe.lacks_namespace_pid = !target->status.namespace_pid;
		probe_attach_flag(target, &probe);
		probe_deleted_socket(target, &probe);
		if (helper_call(&target->helper, HELPER_CHECK_WRITABLE, "/tmp") < 0)
			probe.tmp_errno = errno;
	}
	return probe;
}

struct target_probe probe_target(struct target *target)
{
	return probe_with_heap_result(target,
				      heap_check_run(target, HEAP_FULL | HEAP_TOO_FULL_FOR_THREAD));
}

bool probe_warns_of_agents(const struct target *target)
{
	/* The flag silences the warning only from the command line. */
	const struct buffer *options = &target->command_line.options;
	return target_has(target, FEATURE_LOAD_WARNING) &&
	       command_line_flag(buffer_text(options), options->length,
				 "EnableDynamicAgentLoading") != TRISTATE_YES;
}

void probe_for_loading(struct target *target, struct target_probe *probe)
{
	if (!probe->agent_listens && probe_warns_of_agents(target) &&
	    blocked_output_check(target,
				 target_flag(target, "DisplayVMOutputToStdout") == TRISTATE_YES
					 ? STDOUT_FILENO
					 : STDERR_FILENO))
		probe->lacks |= RESOURCE_STANDARD_ERROR;
}

enum tristate probe_uses_virtual_threads(struct target *target)
{
	if (!target_has(target, FEATURE_VIRTUAL_THREADS))
		return TRISTATE_NO;

	bool can_read = target->memory.fd >= 0;
	if (can_read &&
	    !klass_virtual_thread_is_initialized(target_vmstructs(target), &target->memory))
		return TRISTATE_NO;

	/* From JDK 24 the first virtual thread starts "VirtualThread-unblocker", which never ends.
	 */
	bool has_unblocker = target_has(target, FEATURE_UNBLOCKER_THREAD);
	if (can_read && !has_unblocker)
		return TRISTATE_YES;

	/* Before that, the carriers may be the only sign, and they are named like any pool's. */
	enum tristate result = TRISTATE_NO;
	tasks_refresh(&target->tasks);
	for (uint32_t i = 0; i < target->tasks.rows.count; i++) {
		const struct task *task = tasks_live(&target->tasks, i);
		if (task && tasks_name_starts_with(task->name, "VirtualThread-"))
			return TRISTATE_YES;
		if (task && !has_unblocker && tasks_name_starts_with(task->name, "ForkJoinPool-"))
			result = TRISTATE_UNKNOWN;
	}
	return result;
}

const char *probe_other_profiler(const struct target *target, size_t index)
{
	/* Each is recognised by a part of its library's path. */
	static const struct {
		const char *library;
		const char *name;
	} profilers[] = {
		{"libasyncProfiler", "async-profiler"},
		{"libjavaProfiler", "Datadog's profiler"},
		{"libyjpagent", "YourKit"},
		{"libjprofilerti", "JProfiler"},
		{"profiler_java_agent", "Google's Cloud Profiler"},
	};
	if (index >= COUNT_OF(profilers))
		return NULL;
	return maps_find(&target->maps, profilers[index].library) ? profilers[index].name : "";
}

void probe_for_sampling(struct target *target, struct target_probe *probe)
{
	probe->version = target->version;
	if (probe_uses_virtual_threads(target) != TRISTATE_NO)
		probe->conditions |= WITH_VIRTUAL_THREADS;
	if (strstr(perfdata_text(&target->perfdata, "java.rt.vmArgs"), "-Djdk.tracePinnedThreads"))
		probe->conditions |= WITH_PINNING_TRACES;
	const char *profiler;
	for (size_t i = 0; (profiler = probe_other_profiler(target, i)); i++)
		if (*profiler)
			probe->conditions |= WITH_OTHER_PROFILER;
}

void probe_set_native_attach_rate(struct target_probe *probe, double per_second)
{
	if (per_second < 0 || per_second > SOME_ATTACHES_PER_SECOND)
		probe->conditions |= WITH_SOME_NATIVE_ATTACHES;
	if (per_second > MANY_ATTACHES_PER_SECOND)
		probe->conditions |= WITH_MANY_NATIVE_ATTACHES;
}

static int connect_to(struct target *target, const char *name)
{
	AUTO_FD int socket = helper_call_for_fd(&target->helper, HELPER_CONNECT, name);
	return socket >= 0 && target_is_peer(target, socket) ? fd_take(&socket) : -1;
}

int probe_connect_to_agent(struct target *target)
{
	char name[NAME_BYTES];
	snprintf(name, sizeof name, PROTOCOL_SOCKET_FILE, target->status.namespace_pid);
	int socket = connect_to(target, name);
	if (socket >= 0)
		return socket;

	struct stat namespace;
	AUTO_FD int fd = target_open_proc(target, "ns/pid");
	if (fd < 0 || fstat(fd, &namespace) < 0)
		return -1;
	char link[48];
	snprintf(link, sizeof link, "pid:[%lu]", namespace.st_ino);
	snprintf(name, sizeof name, PROTOCOL_SOCKET_ABSTRACT, link, target->status.namespace_pid);
	return connect_to(target, name);
}
