/* Finds the JVMs in /proc, for `jdiag ps` and for the PID argument. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "collectors/collect.h"
#include "collectors/session/facts.h"
#include "core/clock.h"
#include "core/directory.h"
#include "core/passwd.h"
#include "core/text.h"

#define JVMS_MAX 4096
#define CPU_WINDOW_NS (200 * NS_PER_MS)
#define CONTAINER_ID_DIGITS 64
#define CONTAINER_SHOWN_DIGITS 12
#define PIDS_LISTED 20

struct discovery {
	const char *part; /* of the main class or jar; NULL for any */
	bool found_any;
	struct model *model;
	struct table *jvms;
	struct table first_readings;
};

struct reading {
	int64_t time_ns;
	int64_t cpu_ns;
};

/* A cheap first test, which avoids opening other processes. */
static bool may_be_jvm(int proc_fd)
{
	struct proc_stat stat;
	return proc_read_stat(proc_fd, "stat", &stat) && stat.threads > 1 &&
	       (strcmp(stat.name, "java") == 0 || tasks_have_name(proc_fd, "VM Thread"));
}

/* Runtimes name a container's cgroup by its id. */
static string_id container_of(struct target *target, struct model *model)
{
	AUTO_BUFFER struct buffer groups = {0};
	proc_read(target->proc_fd, "cgroup", &groups);
	for (const char *at = buffer_text(&groups); *at; at++) {
		size_t digits = strspn(at, "0123456789abcdef");
		if (digits == CONTAINER_ID_DIGITS)
			return strings_intern(&model->strings, STRING_TRUSTED, at,
					      CONTAINER_SHOWN_DIGITS);
		at += digits ? digits - 1 : 0;
	}
	return target_sees_us(target) ? 0 : model_intern(model, STRING_TRUSTED, "yes");
}

/* From the target's own list of users: a container's differs from ours. */
static string_id user_of(struct target *target, struct model *model)
{
	AUTO_BUFFER struct buffer name = {0};
	AUTO_FD int fd = helper_call_for_fd(&target->helper, HELPER_OPEN_FILE, "/etc/passwd");
	passwd_append_name(fd, target->status.uid, &name);
	return model_intern(model, STRING_USER, buffer_text(&name));
}

static void describe(struct discovery *discovery, int pid)
{
	struct error ignored;
	AUTO_TARGET struct target target = {0};
	if (target_open(&target, pid, &ignored) < 0 || target.runtime == RUNTIME_NONE ||
	    (target.runtime == RUNTIME_LAUNCHER && target.can_inspect))
		return;

	struct model *model = discovery->model;
	char version[JAVA_VERSION_TEXT_BYTES];
	AUTO_BUFFER struct buffer main = {0};
	facts_append_main(&target, &main);
	discovery->found_any = true;
	if (discovery->part && !strcasestr(buffer_text(&main), discovery->part))
		return;
	struct discovered_jvm jvm = {
		.pid = pid,
		.uid = target.status.uid,
		.gid = target.status.gid,
		.main = model_intern(model, STRING_MAIN, buffer_text(&main)),
		.version =
			model_intern(model, STRING_VERSION, facts_java_version(&target, version)),
		.user = user_of(&target, model),
		.container = container_of(&target, model),
		.uptime_ns = target.stat.age_ns,
	};
	if (table_append(&discovery->first_readings,
			 &(struct reading){clock_monotonic_ns(), target_read_cpu_ns(&target)}) !=
	    TABLE_NONE)
		table_append(discovery->jvms, &jvm);
}

static int find_jvms(struct discovery *discovery, struct error *err)
{
	*discovery->jvms = table_of(sizeof(struct discovered_jvm), 0, JVMS_MAX);
	discovery->first_readings = table_of(sizeof(struct reading), 0, JVMS_MAX);
	AUTO_DIRECTORY struct directory processes;
	if (directory_open(&processes, AT_FDCWD, "/proc", 0) < 0)
		return error_from_errno(err, "mount /proc", "cannot list the processes");
	for (const struct dirent *entry; (entry = directory_next(&processes));) {
		int pid = (int)strtol(entry->d_name, NULL, 10);
		AUTO_FD int fd =
			pid > 0 ? openat(processes.fd, entry->d_name, O_RDONLY | O_CLOEXEC) : -1;
		if (fd >= 0 && may_be_jvm(fd))
			describe(discovery, pid);
	}
	return 0;
}

static void measure_cpu(const struct discovery *discovery)
{
	if (discovery->jvms->count)
		usleep(CPU_WINDOW_NS / NS_PER_US);
	struct discovered_jvm *jvm;
	for (uint32_t i = 0; (jvm = table_row(discovery->jvms, i)); i++) {
		const struct reading *first = table_row(&discovery->first_readings, i);
		char path[32];
		struct proc_stat stat;
		snprintf(path, sizeof path, "/proc/%d/stat", jvm->pid);
		if (proc_read_stat(AT_FDCWD, path, &stat) && stat.cpu_ns >= first->cpu_ns)
			jvm->cpu_percent = 100.0 * (double)(stat.cpu_ns - first->cpu_ns) /
					   (double)(clock_monotonic_ns() - first->time_ns);
	}
}

int collect_discover_jvms(const char *part, struct raw_capture *raw, struct table *jvms,
			  struct error *err)
{
	struct discovery discovery = {.part = part, .model = &raw->model, .jvms = jvms};
	int result = find_jvms(&discovery, err);
	measure_cpu(&discovery);
	table_deinit(&discovery.first_readings);
	return result;
}

static int choose_among(const struct discovery *discovery, int *pid, struct error *err)
{
	uint32_t count = discovery->jvms->count;
	if (count == 1) {
		*pid = ((const struct discovered_jvm *)table_row(discovery->jvms, 0))->pid;
		return 0;
	}
	AUTO_BUFFER struct buffer matches = {0};
	const struct discovered_jvm *jvm;
	for (uint32_t i = 0; i < PIDS_LISTED && (jvm = table_row(discovery->jvms, i)); i++)
		buffer_printf(&matches, "%s%d", i ? ", " : "", jvm->pid);
	if (count)
		return error_set(err, ERROR_USAGE, "give one of these PIDs", "%u JVMs %s: %s%s",
				 count, discovery->part ? "match" : "were found",
				 buffer_text(&matches), count > PIDS_LISTED ? "..." : "");
	if (discovery->found_any)
		return error_set(err, ERROR_GONE, "`jdiag ps` lists the JVMs",
				 "no JVM has that text in the name of its main class or jar");
	return error_set(
		err, ERROR_GONE,
		"in a debug container, share the JVM's processes with `kubectl debug --target`",
		"no JVM found");
}

int collect_choose_pid(const char *argument, int *pid, bool *ambiguous, struct error *err)
{
	*ambiguous = false;
	if (argument && *argument && !argument[strspn(argument, "0123456789")]) {
		uint64_t number;
		if (!text_take_number(&argument, 10, &number) || !number || number > INT32_MAX)
			return error_set(err, ERROR_USAGE, "`jdiag ps` lists the JVMs",
					 "that number cannot be a process id");
		*pid = (int)number;
		return 0;
	}

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_TABLE struct table jvms = {0};
	struct discovery discovery = {.part = argument, .model = &raw.model, .jvms = &jvms};
	int result = find_jvms(&discovery, err) < 0 ? -1 : choose_among(&discovery, pid, err);
	*ambiguous = jvms.count > 1;
	table_deinit(&discovery.first_readings);
	return result;
}
