#include "target/headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "core/clock.h"
#include "core/directory.h"

/* A thread's stack and guard pages, with room for a larger -Xss than the usual 1 MiB. */
#define THREAD_ADDRESS_BYTES (INT64_C(4) << 20)
#define THREAD_MAPPINGS 2

/* Collectors that work in regions give up with some 6% of the heap and a few regions unused. */
#define UNUSED_REGIONS_BYTES (3 << 20)
#define FULL_REGIONS_PERCENT 92
#define FULL_GENERATIONS_PERCENT 98
#define LEAST_FREE_HEAP_BYTES (4 << 20)
#define HEAP_CHECKS 16
#define HEAP_CHECK_INTERVAL_NS (20 * NS_PER_MS)

/* HotSpot cuts a text counter there (PerfMaxStringConstLength). */
#define COUNTER_TEXT_BYTES 1024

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

/* Those in PID namespaces that we cannot see count for the kernel, but are missed here. */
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

/* A limit below zero is none. */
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

	/* The size of the table bounds the count, which takes longer to find. */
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

struct heap_use {
	double limit_bytes, used_bytes;
	bool has_regions;
};

static struct heap_use heap_use_of(const struct perfdata *counters)
{
	double limit = (double)perfdata_number(counters, "sun.gc.generation.1.space.0.maxCapacity");
	double used = (double)perfdata_number(counters, "sun.gc.generation.1.space.0.used");
	double eden = (double)perfdata_number(counters, "sun.gc.generation.0.space.0.maxCapacity");

	/* Where either generation may have the whole heap, eden's limit is that, or next to 0. */
	if (limit <= 0 || eden < 1024 || (eden > limit - 1024 && eden < limit + 1024))
		return (struct heap_use){limit, used, true};
	limit += (double)perfdata_number(counters, "sun.gc.generation.0.space.0.capacity");
	used += (double)perfdata_number(counters, "sun.gc.generation.0.space.0.used");
	return (struct heap_use){limit, used, false};
}

static bool is_full(struct heap_use heap)
{
	double full_bytes = heap.has_regions ? heap.limit_bytes * FULL_REGIONS_PERCENT / 100 -
						       UNUSED_REGIONS_BYTES
					     : heap.limit_bytes * FULL_GENERATIONS_PERCENT / 100;
	return heap.limit_bytes > 0 && heap.used_bytes >= full_bytes;
}

static bool is_exhausted(struct heap_use heap)
{
	return is_full(heap) && heap.limit_bytes - heap.used_bytes < LEAST_FREE_HEAP_BYTES;
}

/* The counters include garbage, which a concurrent collector lets pile up to the brim. */
static bool heap_stays(struct perfdata *counters, bool (*is_so)(struct heap_use))
{
	for (int check = 0; check < HEAP_CHECKS; check++) {
		if (check)
			nanosleep(&(struct timespec){.tv_nsec = HEAP_CHECK_INTERVAL_NS}, NULL);
		perfdata_refresh(counters);
		if (!is_so(heap_use_of(counters)))
			return false;
	}
	return true;
}

bool headroom_heap_is_full(struct perfdata *counters)
{
	return heap_stays(counters, is_full);
}

static bool is_short_for_jfr(struct heap_use heap)
{
	return heap.limit_bytes > 0 && heap.limit_bytes - heap.used_bytes < HEADROOM_JFR_HEAP_MIB
										    << 20;
}

bool headroom_heap_is_short_for_jfr(struct perfdata *counters)
{
	return heap_stays(counters, is_short_for_jfr);
}

/* -XX:OnOutOfMemoryError=COMMAND, which is usually a kill. */
static bool may_run_command_on_oom(struct target *target)
{
	uint64_t flag = vmstructs_flag_address(target_structs(target), &target->memory,
					       "OnOutOfMemoryError");
	char first = 0;
	if (flag)
		return memory_read(&target->memory, memory_word(&target->memory, flag), &first,
				   1) &&
		       first;

	const char *const option = "OnOutOfMemoryError=";
	const struct buffer *options = &target->command_line.options;
	const char *arguments = perfdata_text(&target->perfdata, "java.rt.vmArgs");
	bool is_list_whole =
		strlen(arguments) < COUNTER_TEXT_BYTES - 1 ||
		(target->command_line.is_launcher && !target->command_line.has_option_files);
	return !is_list_whole || strstr(arguments, option) ||
	       strstr(perfdata_text(&target->perfdata, "java.rt.vmFlags"), option) ||
	       memmem(buffer_text(options), options->length, option, strlen(option));
}

static bool may_die_of_oom(struct target *target)
{
	return target_flag(target, "ExitOnOutOfMemoryError") == TRISTATE_YES ||
	       target_flag(target, "CrashOnOutOfMemoryError") == TRISTATE_YES ||
	       may_run_command_on_oom(target);
}

bool headroom_heap_forbids_thread(struct target *target)
{
	perfdata_refresh(&target->perfdata);
	return is_full(heap_use_of(&target->perfdata)) &&
	       heap_stays(&target->perfdata, may_die_of_oom(target) ? is_full : is_exhausted);
}
