#include "jvmti-agent/threads/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/stack_headroom.h"
#include "jvmti-agent/threads/task_files.h"
#include "jvmti-agent/threads/thread_table.h"

/* A thread that still exists this many scans after it left the JVM has detached, not exited. */
#define SCANS_TO_EXIT 3

#define NEWEST_TIDS_MAX 1024

static uint32_t parse_tid(const char *name)
{
	uint32_t tid = 0;
	for (; *name >= '0' && *name <= '9'; name++)
		tid = tid * 10 + (uint32_t)(*name - '0');
	return tid;
}

static void activate(struct agent_session *session, struct thread_slot *slot)
{
	char name[32];
	slot->has_low_stack = stack_headroom_is_low(slot->tid);
	thread_table_activate(session, slot);
	if (task_read_file(slot->tid, "comm", name, sizeof name))
		thread_table_report_name(session, slot, name, true, agent_time_ns(session));
}

/* Returns true if the thread is new and not yet activated. */
static bool track_task(struct agent_session *session, uint32_t tid)
{
	struct thread_table *threads = &session->threads;
	struct thread_slot *slot = thread_table_find_or_add(threads, tid);
	if (!slot)
		return false;
	uint32_t age = threads->scan - slot->last_scan;
	if (slot->phase == SLOT_DETACHED && (age < SCANS_TO_EXIT || slot->object))
		return false;

	slot->last_scan = threads->scan;
	if (slot->phase == SLOT_DETACHED)
		activate(session, slot);
	return slot->phase == SLOT_STARTING;
}

static void remove_if_gone(struct agent_session *session, struct thread_slot *slot)
{
	/* A directory listing can skip a task while others exit, so check the clock too. */
	if (slot->phase == SLOT_FREE || slot->last_scan == session->threads.scan ||
	    os_clock_ns(os_cpu_clock_of(slot->tid)) >= 0)
		return;
	thread_table_deactivate(session, slot);
	/* Only the worker can delete the JNI reference. */
	if (slot->object)
		slot_flag_for_worker(&session->threads, slot);
	else
		thread_table_remove(&session->threads, slot);
}

static bool request_java_listing_if(struct agent_session *session, bool has_new_threads)
{
	if (has_new_threads && !session->config.uses_jvmti) {
		session->threads.has_unlisted = true;
		os_flag_set(&session->worker_wakeup);
	}
	return has_new_threads;
}

/* The directory has a link from each thread's, and the usual two. */
uint32_t scan_count_threads(void)
{
	struct stat status;
	long result = syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
	return result == 0 && status.st_nlink > 2 ? (uint32_t)status.st_nlink - 2 : 0;
}

bool scan_threads(struct agent_session *session)
{
	struct thread_table *threads = &session->threads;
	DIR *tasks = opendir("/proc/self/task");
	if (!tasks)
		return false;
	pthread_mutex_lock(&threads->lock);
	threads->scan++;
	pthread_mutex_unlock(&threads->lock);

	bool has_new_threads = false;
	for (const struct dirent *entry; (entry = readdir(tasks));) {
		uint32_t tid = parse_tid(entry->d_name);
		pthread_mutex_lock(&threads->lock);
		has_new_threads |= tid && track_task(session, tid);
		pthread_mutex_unlock(&threads->lock);
	}
	closedir(tasks);

	for (uint32_t i = 0; i < threads->count; i++) {
		pthread_mutex_lock(&threads->lock);
		remove_if_gone(session, &threads->slots[i]);
		pthread_mutex_unlock(&threads->lock);
	}
	return request_java_listing_if(session, has_new_threads);
}

/* The newest tid in our PID namespace, from the last field of /proc/loadavg. 0 if unknown. */
static uint32_t read_newest_tid(void)
{
	char text[128] = "";
	int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	(void)!read(fd, text, sizeof text - 1);
	close(fd);
	const char *space = strrchr(text, ' ');
	return space ? parse_tid(space + 1) : 0;
}

/*
 * Each tid is tried in two calls, because the kernel assigns it before the thread exists. Only
 * threads of this process have a readable CPU clock.
 */
bool scan_newest(struct agent_session *session, uint32_t newest[2])
{
	uint32_t last = read_newest_tid(), after = newest[0] ? newest[0] : newest[1];
	if (!after || last - after > NEWEST_TIDS_MAX)
		after = last > NEWEST_TIDS_MAX ? last - NEWEST_TIDS_MAX : 0;
	newest[0] = newest[1];
	newest[1] = last;

	bool has_new_threads = false;
	for (uint32_t tid = last; tid > after; tid--) {
		if (os_clock_ns(os_cpu_clock_of(tid)) < 0)
			continue;
		pthread_mutex_lock(&session->threads.lock);
		has_new_threads |= track_task(session, tid);
		pthread_mutex_unlock(&session->threads.lock);
	}
	return request_java_listing_if(session, has_new_threads);
}

void scan_activate_new(struct agent_session *session)
{
	struct thread_table *threads = &session->threads;
	for (uint32_t i = 0; i < threads->count; i++) {
		struct thread_slot *slot = &threads->slots[i];
		pthread_mutex_lock(&threads->lock);
		if (slot->phase == SLOT_STARTING && os_clock_ns(os_cpu_clock_of(slot->tid)) >= 0)
			activate(session, slot);
		pthread_mutex_unlock(&threads->lock);
	}
}
