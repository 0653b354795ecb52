#include "target/headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "core/directory.h"

/* A thread's stack and guard pages, allowing for a larger -Xss than the usual 1 MiB. */
#define THREAD_ADDRESS_BYTES (INT64_C(4) << 20)
#define THREAD_MAPPINGS 2

static int64_t kernel_setting(const char *path)
{
	char text[32];
	return proc_read_small(AT_FDCWD, path, text, sizeof text) > 0 ? strtoll(text, NULL, 10)
								      : -1;
}

/* /proc/loadavg has "RUNNING/ALL". */
static int64_t threads_on_the_machine(void)
{
	char text[128];
	proc_read_small(AT_FDCWD, "/proc/loadavg", text, sizeof text);
	const char *slash = strchr(text, '/');
	return slash ? strtoll(slash + 1, NULL, 10) : 0;
}

/* This misses threads in PID namespaces that we cannot see, although the kernel counts them. */
static int64_t threads_of_user(int64_t real_uid)
{
	AUTO_DIRECTORY struct directory processes;
	if (directory_open(&processes, AT_FDCWD, "/proc", 0) < 0)
		return 0;
	AUTO_BUFFER struct buffer status = {0};
	int64_t count = 0;
	for (const struct dirent *entry; (entry = directory_next(&processes));) {
		char path[sizeof entry->d_name + 16];
		snprintf(path, sizeof path, "%s/status", entry->d_name);
		if (strtol(entry->d_name, NULL, 10) > 0 && proc_read(processes.fd, path, &status) &&
		    proc_number(buffer_text(&status), "Uid:") == real_uid)
			count += MAX(proc_number(buffer_text(&status), "Threads:"), 0);
	}
	return count;
}

/* A limit below zero means that there is no limit. */
static int64_t left_of(int64_t limit, int64_t used, int64_t each)
{
	return limit < 0 ? HEADROOM_MAX : MIN(MAX(limit - used, 0) / each, HEADROOM_MAX);
}

int64_t headroom_threads(struct target *target)
{
	AUTO_BUFFER struct buffer limits = {0};
	AUTO_BUFFER struct buffer status = {0};
	proc_read(target->proc_fd, "limits", &limits);
	proc_read(target->proc_fd, "status", &status);
	int64_t all = threads_on_the_machine(), uid = proc_number(buffer_text(&status), "Uid:");
	int64_t of_user = uid ? proc_number(buffer_text(&limits), "Max processes") : -1;
	bool may_matter = left_of(of_user, all, 1) < HEADROOM_MAX;

	const int64_t headrooms[] = {
		target->cgroup.has_pids_limit ? target->cgroup.pids_headroom : HEADROOM_MAX,
		may_matter ? left_of(of_user, threads_of_user(uid), 1) : HEADROOM_MAX,
		left_of(proc_number(buffer_text(&limits), "Max address space"),
			MAX(proc_number(buffer_text(&status), "VmSize:"), 0) * 1024,
			THREAD_ADDRESS_BYTES),
		left_of(kernel_setting("/proc/sys/vm/max_map_count"), target->maps.count,
			THREAD_MAPPINGS),
		left_of(kernel_setting("/proc/sys/kernel/threads-max"), all, 1),
		left_of(kernel_setting("/proc/sys/kernel/pid_max"), target->stat.threads, 1),
	};
	int64_t least = HEADROOM_MAX;
	for (size_t i = 0; i < COUNT_OF(headrooms); i++)
		least = MIN(least, headrooms[i]);
	return least;
}

int64_t headroom_descriptors(struct target *target)
{
	AUTO_BUFFER struct buffer text = {0};
	proc_read(target->proc_fd, "limits", &text);
	int64_t limit = proc_number(buffer_text(&text), "Max open files");

	/* The size of the descriptor table is an upper bound, and is quicker to read than the
	 * count. */
	proc_read(target->proc_fd, "status", &text);
	if (left_of(limit, proc_number(buffer_text(&text), "FDSize:"), 1) == HEADROOM_MAX)
		return HEADROOM_MAX;
	AUTO_DIRECTORY struct directory entries;
	if (directory_adopt(&entries, target_open_proc(target, "fd"), 0) < 0)
		return HEADROOM_MAX;
	int64_t count = 0;
	for (const struct dirent *entry; (entry = directory_next(&entries));)
		count += strtoll(entry->d_name, NULL, 10) < limit;
	return left_of(limit, count, 1);
}
