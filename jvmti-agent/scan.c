#include "jvmti-agent/scan.h"

#include <dirent.h>

#include "jvmti-agent/signal/emit.h"
#include "jvmti-agent/signal/os.h"
#include "jvmti-agent/stack_room.h"

/* A thread that left the JVM this many scans ago and is still there has only detached. */
#define SCANS_TO_EXIT 3

static uint32_t tid_named(const char *name)
{
	uint32_t tid = 0;
	for (; *name >= '0' && *name <= '9'; name++)
		tid = tid * 10 + (uint32_t)(*name - '0');
	return tid;
}

static void go_live(struct session *session, struct slot *slot)
{
	char name[32];
	slot->lacks_stack = stack_room_is_short(slot->tid);
	threads_go_live(session, slot);
	if (threads_read_file(slot->tid, "comm", name, sizeof name))
		threads_report_name(session, slot, name, true, session_time_ns(session));
}

/* Returns whether the thread has yet to go live. */
static bool see(struct session *session, uint32_t tid)
{
	struct threads *threads = &session->threads;
	struct slot *slot = threads_claim(threads, tid);
	if (!slot)
		return false;
	uint32_t age = threads->scan - slot->last_scan;
	if (slot->phase == SLOT_LEFT && (age < SCANS_TO_EXIT || slot->object))
		return false;

	slot->last_scan = threads->scan;
	if (slot->phase == SLOT_LEFT)
		go_live(session, slot);
	return slot->phase == SLOT_SEEN;
}

static void forget_if_gone(struct session *session, struct slot *slot)
{
	/* A listing can skip a task while others exit, so its absence proves nothing. */
	if (slot->phase == SLOT_FREE || slot->last_scan == session->threads.scan ||
	    os_clock_ns(os_cpu_clock_of(slot->tid)) >= 0)
		return;
	threads_retire(session, slot);
	if (slot->object)
		threads_flag(&session->threads, slot); /* only the naming thread can free it */
	else
		threads_release(&session->threads, slot);
}

bool scan_threads(struct session *session)
{
	struct threads *threads = &session->threads;
	DIR *tasks = opendir("/proc/self/task");
	if (!tasks)
		return false;
	pthread_mutex_lock(&threads->lock);
	threads->scan++;
	pthread_mutex_unlock(&threads->lock);

	bool waiting = false;
	for (const struct dirent *entry; (entry = readdir(tasks));) {
		uint32_t tid = tid_named(entry->d_name);
		pthread_mutex_lock(&threads->lock);
		waiting |= tid && see(session, tid);
		pthread_mutex_unlock(&threads->lock);
	}
	closedir(tasks);
	if (waiting && !session->config.uses_jvmti) {
		threads->has_unlisted = true;
		os_raise(&session->naming_work);
	}

	for (uint32_t i = 0; i < threads->count; i++) {
		pthread_mutex_lock(&threads->lock);
		forget_if_gone(session, &threads->slots[i]);
		pthread_mutex_unlock(&threads->lock);
	}
	return waiting;
}

void scan_again(struct session *session)
{
	struct threads *threads = &session->threads;
	for (uint32_t i = 0; i < threads->count; i++) {
		struct slot *slot = &threads->slots[i];
		pthread_mutex_lock(&threads->lock);
		if (slot->phase == SLOT_SEEN && os_clock_ns(os_cpu_clock_of(slot->tid)) >= 0)
			go_live(session, slot);
		pthread_mutex_unlock(&threads->lock);
	}
}
