#include "jvmti-agent/threads/thread_table.h"

#include <string.h>

#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/timers.h"

bool thread_table_init(struct thread_table *threads)
{
	threads->slots = os_map(THREADS_MAX * sizeof *threads->slots);
	threads->timer_limit = timers_limit();
	return threads->slots != NULL;
}

void thread_table_deinit(struct thread_table *threads)
{
	os_unmap(threads->slots, THREADS_MAX * sizeof *threads->slots);
	threads->slots = NULL;
}

/* The link that points to the thread's slot or, if it has none, the last link of its bucket. */
static uint32_t *link_to(struct thread_table *threads, uint32_t tid)
{
	uint32_t *link = &threads->buckets[tid % THREADS_BUCKETS];
	while (*link && threads->slots[*link - 1].tid != tid)
		link = &threads->slots[*link - 1].next;
	return link;
}

static struct thread_slot *find(struct thread_table *threads, uint32_t tid)
{
	uint32_t link = *link_to(threads, tid);
	return link ? &threads->slots[link - 1] : NULL;
}

struct thread_slot *thread_table_find_or_add(struct thread_table *threads, uint32_t tid)
{
	uint32_t *link = link_to(threads, tid);
	if (*link)
		return &threads->slots[*link - 1];
	if (threads->free_list) {
		*link = threads->free_list;
		threads->free_list = threads->slots[*link - 1].next;
	} else if (threads->count < THREADS_MAX) {
		*link = ++threads->count;
	} else {
		threads->missed++;
		return NULL;
	}

	struct thread_slot *slot = &threads->slots[*link - 1];
	slot->next = 0;
	slot->has_low_stack = false;
	slot->alloc_interval = 0;
	slot->ticks_left = TICKS_PER_THREAD;
	slot->skipped_names = slot->timed_samples = 0;
	slot->tick_error_ns = 0;
	slot->thread_weight = 1;
	slot->wall_stack_hash = 0;
	slot->last_scan = threads->scan;
	slot->start_ns = agent_time_ns(&agent.session);
	slot->wall_request_ns = slot->name_request_ns = NO_TIME;
	slot->tid = tid;
	slot->phase = SLOT_STARTING;
	return slot;
}

void thread_table_remove(struct thread_table *threads, struct thread_slot *slot)
{
	*link_to(threads, slot->tid) = slot->next;
	slot->phase = SLOT_FREE;
	slot->tid = 0;
	slot->next = threads->free_list;
	threads->free_list = (uint32_t)(slot - threads->slots) + 1;
}

void thread_table_activate(struct agent_session *session, struct thread_slot *slot)
{
	if (slot->phase == SLOT_ACTIVE)
		return;
	bool is_new = slot->phase == SLOT_STARTING && slot->start_ns > 0;
	if (slot->phase == SLOT_DETACHED)
		slot->start_ns = agent_time_ns(session);
	slot->name_hash = 0;
	slot->name_changes = slot->wall_started = false;
	slot->wall_cpu_ns = NO_TIME;
	slot->cpu_pending_ns = 0;
	slot->latest_wait = 0;
	slot->phase = SLOT_ACTIVE;
	timers_sync(session, slot, is_new);
}

void thread_table_deactivate(struct agent_session *session, struct thread_slot *slot)
{
	if (slot->phase != SLOT_ACTIVE)
		return;
	slot->phase = SLOT_DETACHED;
	slot->last_scan = session->threads.scan;
	slot->vm_thread = 0;
	timers_sync(session, slot, false);
	slot->thread_weight = 1;
	emit_marker(session, RECORD_THREAD_END, agent_time_ns(session), slot->tid);
}

struct thread_slot *thread_table_own_slot(struct thread_table *threads)
{
	uint32_t tid = os_tid();
	pthread_mutex_lock(&threads->lock);
	struct thread_slot *slot = find(threads, tid);
	pthread_mutex_unlock(&threads->lock);
	return slot;
}

void thread_table_exclude_self(struct thread_table *threads)
{
	pthread_mutex_lock(&threads->lock);
	struct thread_slot *slot = thread_table_find_or_add(threads, os_tid());
	if (slot)
		slot->phase = SLOT_AGENT_THREAD;
	pthread_mutex_unlock(&threads->lock);
}

void thread_table_report_name(struct agent_session *session, struct thread_slot *slot,
			      const char *name, bool is_kernel_name, int64_t time_ns)
{
	size_t length = strnlen(name, PROTOCOL_MAX_TEXT_BYTES);
	uint64_t hash = is_kernel_name;
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)name[i]) * UINT64_C(0x100000001b3);
	hash |= UINT64_C(1) << 63;

	uint64_t known = slot->name_hash;
	if (hash == known)
		return;
	struct record_thread record = {
		.time_ns = known ? time_ns : slot->start_ns,
		.tid = slot->tid,
		.name_bytes = (uint16_t)length,
		.is_kernel_name = is_kernel_name,
		.is_first = !known,
	};
	const struct record_part parts[] = {{&record, sizeof record}, {name, length}};
	if (ring_write(&session->ring, RECORD_THREAD, parts, 2))
		slot->name_hash = hash;
}
