#include "collectors/thread_dump/from_memory.h"

#include "collectors/lock_holders/wait_graph.h"
#include "collectors/thread_dump/thread_entry.h"
#include "core/model/jvm_condition.h"

#define SLICE_NS (10 * NS_PER_MS)

/* For a thread whose objects the GC is moving, or that the agent has not sampled yet. */
#define RETRY_NS (5 * NS_PER_MS)
#define RETRY_FOR_NS (500 * NS_PER_MS)
#define RETRY_IN_PAUSE_FOR_NS (3 * NS_PER_SECOND)

/* For how long the holders and waiters are read again, if GCs keep interrupting the reading. */
#define RESTART_FOR_NS (200 * NS_PER_MS)
#define RESTART_NS NS_PER_MS

/* No safepoint should take this long to reach. */
#define PENDING_TOO_LONG_NS (50 * NS_PER_MS)
#define PENDING_POLL_NS (10 * NS_PER_MS)
#define BLOCKING_THREADS_MAX 8
#define CONFIRMATIONS 2

enum round {
	ROUND_START,
	ROUND_HOLDERS,
	ROUND_WAITERS,
	ROUND_OTHERS,
	ROUND_RETRY,	 /* repeated as often as needed */
	ROUND_SAFEPOINT, /* all threads have been read; see watch_pending_safepoint */
};

struct dump_slot {
	uint32_t tid;
	uint32_t round; /* in which it is to be read */
	struct task task;
	uint32_t holder; /* the row of the thread that it waited for at the start, or TABLE_NONE */
	uint64_t address;

	bool is_read, has_ended, runs_java, lacks_stack, has_moved;
	struct dump_thread thread;
	struct dump_lock holder_lock; /* the lock that `holder` has, if `object` is not 0 */
};

struct known_monitor {
	uint64_t monitor;
	uint64_t object;
	uint64_t class_name;
};

static struct dump_slot *slot_of(const struct memory_dump *dump, uint32_t tid)
{
	return table_row(&dump->slots, table_find(&dump->slots, &tid));
}

/* So that a holder's stack is taken while it still has the lock. */
static void put_holders_first(struct memory_dump *dump)
{
	struct wait_graph graph;
	wait_graph_init(&graph);
	dump->gc_epoch = objects_gc_epoch(&dump->session->reader.objects);
	wait_graph_read(&graph, dump->session, session_time_ns(dump->session));
	const struct wait_node *node;
	for (uint32_t i = 0; (node = table_row(&graph.nodes, i)); i++) {
		struct dump_slot *slot = slot_of(dump, node->tid);
		const struct wait_node *holding = wait_graph_node(&graph, node->awaited.holder);
		struct dump_slot *holder = holding ? slot_of(dump, holding->tid) : NULL;
		if (!slot || !holder || !wait_graph_waits_for_lock(node))
			continue;
		slot->holder = table_find(&dump->slots, &holder->tid);
		slot->round = slot->round == ROUND_HOLDERS ? ROUND_HOLDERS : ROUND_WAITERS;
		holder->round = ROUND_HOLDERS;
		holder->address = holding->address;
	}
	wait_graph_deinit(&graph);
}

void memory_dump_begin(struct memory_dump *dump, struct capture_session *session, bool is_detailed)
{
	*dump = (struct memory_dump){
		.session = session,
		.is_detailed = is_detailed,
		.slots = table_of(sizeof(struct dump_slot), sizeof(uint32_t), TASKS_MAX),
		.monitors = table_of(sizeof(struct known_monitor), sizeof(uint64_t),
				     DUMP_LOCKS_MAX_ROWS),
	};
	dump_builder_init(&dump->builder);
	struct tasks *tasks = &session->target.tasks;
	tasks_refresh(tasks);
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		if (task)
			table_intern(&dump->slots,
				     &(struct dump_slot){task->tid, ROUND_OTHERS, *task,
							 .holder = TABLE_NONE});
	}
	if (session_open_memory(session, &dump->why_incomplete) < 0) {
		error_prefix(&dump->why_incomplete,
			     "the dump has no stacks, only what /proc shows");
		return;
	}
	dump->is_safepoint_pending =
		is_detailed && thread_reader_safepoint_pending(&session->reader) == TRISTATE_YES;
	dump->restart_until_ns = clock_monotonic_ns() + RESTART_FOR_NS;
}

void memory_dump_deinit(struct memory_dump *dump)
{
	dump_builder_deinit(&dump->builder);
	table_deinit(&dump->slots);
	table_deinit(&dump->monitors);
}

/* A collection can move an object between two of its waiters, but not its monitor. */
static void keep_first_identity(struct memory_dump *dump, struct dump_entry *entry)
{
	struct known_monitor seen = {entry->monitor, entry->locks[0].object,
				     entry->locks[0].class_name};
	const struct known_monitor *known =
		table_row(&dump->monitors, table_intern(&dump->monitors, &seen));
	for (size_t i = 0; known && known->class_name == seen.class_name && i < entry->lock_count;
	     i++)
		if (entry->locks[i].object == seen.object)
			entry->locks[i].object = known->object;
}

/* No frame lists a java.util.concurrent lock, or a monitor that native code has entered. */
static void find_holder_lock(struct memory_dump *dump, struct dump_slot *slot,
			     const struct dump_entry *entry)
{
	const struct dump_slot *holder = table_row(&dump->slots, slot->holder);
	const struct dump_lock *awaited = &entry->locks[0];
	bool is_parked = awaited->kind == LOCK_PARKED_ON;
	if (!holder || !entry->lock_count || (!is_parked && awaited->kind != LOCK_ENTERING) ||
	    !dump_entry_waits_for(&dump->session->reader.objects, entry->thread.address,
				  holder->address))
		return;
	slot->holder_lock = *awaited;
	slot->holder_lock.kind = is_parked ? LOCK_SYNCHRONIZER : LOCK_HELD;
	slot->holder_lock.depth = is_parked ? 0 : DEPTH_UNKNOWN;
}

static bool may_retry(const struct memory_dump *dump)
{
	int64_t retried_ns =
		dump->round < ROUND_RETRY ? 0 : clock_monotonic_ns() - dump->retrying_since_ns;
	bool in_pause = !dump->is_detailed &&
			objects_gc_epoch(&dump->session->reader.objects) == GC_EPOCH_IN_PAUSE;
	return !target_is_stopped(&dump->session->target) &&
	       retried_ns < (in_pause ? RETRY_IN_PAUSE_FOR_NS : RETRY_FOR_NS);
}

static void read_slot(struct memory_dump *dump, struct dump_slot *slot)
{
	struct capture_session *session = dump->session;
	struct dump_entry entry;
	dump_entry_read(session, &slot->task, dump->is_detailed, &entry);
	slot->is_read = slot->has_ended =
		!entry.thread.java_id && session->reader.is_open &&
		tasks_read_cpu_ns(&session->target.tasks, slot->task.host_tid) < 0;
	if (slot->has_ended)
		return;
	stack_id sampled = entry.lacks_stack ? session_running_stack(session, slot->tid) : 0;
	if (sampled) {
		entry.thread.stack = sampled;
		entry.thread.state = STATE_RUNNABLE;
		entry.lacks_stack = false;
		entry.lock_count = entry.monitor = 0;
	}
	if ((entry.has_moved || (entry.lacks_stack && session_samples_running_threads(session))) &&
	    may_retry(dump)) {
		slot->round = ROUND_RETRY;
		dump->deferred++;
		return;
	}
	if (entry.monitor)
		keep_first_identity(dump, &entry);
	find_holder_lock(dump, slot, &entry);
	for (size_t i = 0; i < entry.lock_count; i++)
		dump_builder_add_lock(&dump->builder, entry.thread.java_id, &entry.locks[i]);
	slot->is_read = true;
	slot->thread = entry.thread;
	slot->runs_java = entry.runs_java;
	slot->lacks_stack = entry.lacks_stack;
	slot->has_moved = entry.has_moved;
}

/* Locks are identified by address, so holders and waiters must be read with no GC in between. */
static bool restart_if_collected(struct memory_dump *dump)
{
	if (clock_monotonic_ns() >= dump->restart_until_ns ||
	    target_is_stopped(&dump->session->target) ||
	    (dump->gc_epoch != GC_EPOCH_IN_PAUSE &&
	     dump->gc_epoch == objects_gc_epoch(&dump->session->reader.objects)))
		return false;
	struct dump_slot *slot;
	for (uint32_t i = 0; (slot = table_row(&dump->slots, i)); i++)
		*slot = (struct dump_slot){slot->tid, ROUND_OTHERS, slot->task,
					   .holder = TABLE_NONE};
	dump_builder_deinit(&dump->builder);
	table_deinit(&dump->monitors);
	dump->round = ROUND_START;
	dump->deferred = 0;
	poll_set_add_deadline(&dump->session->polls, clock_monotonic_ns() + RESTART_NS);
	return true;
}

/* Returns true while a safepoint that was pending at the start may still be reached in time. */
static bool watch_pending_safepoint(struct memory_dump *dump)
{
	struct capture_session *session = dump->session;
	int64_t now_ns = clock_monotonic_ns();
	if (dump->round != ROUND_SAFEPOINT)
		dump->pending_until_ns = now_ns + PENDING_TOO_LONG_NS;
	dump->round = ROUND_SAFEPOINT;
	dump->is_safepoint_pending =
		dump->is_safepoint_pending && !target_is_stopped(&session->target) &&
		thread_reader_safepoint_pending(&session->reader) == TRISTATE_YES;
	poll_set_add_deadline(&session->polls, now_ns + PENDING_POLL_NS);
	return dump->is_safepoint_pending && now_ns < dump->pending_until_ns;
}

bool memory_dump_step(struct memory_dump *dump)
{
	if (dump->round == ROUND_SAFEPOINT)
		return watch_pending_safepoint(dump);
	struct capture_session *session = dump->session;
	int64_t until_ns = clock_monotonic_ns() + SLICE_NS;
	stack_reader_refresh(&session->stacks);
	if (dump->round == ROUND_START) {
		if (session->reader.is_open)
			put_holders_first(dump);
		dump->round = ROUND_HOLDERS;
	}
	while (clock_monotonic_ns() < until_ns) {
		struct dump_slot *slot = table_row(&dump->slots, dump->next++);
		if (slot && !slot->is_read && slot->round == dump->round)
			read_slot(dump, slot);
		if (slot)
			continue;
		dump->next = 0;
		if (dump->round == ROUND_WAITERS && restart_if_collected(dump))
			return true;
		if (dump->round < ROUND_RETRY)
			dump->retrying_since_ns = clock_monotonic_ns();
		if (dump->round < ROUND_OTHERS) {
			dump->round++;
			continue;
		}
		if (!dump->deferred)
			return watch_pending_safepoint(dump);
		dump->round = ROUND_RETRY;
		dump->deferred = 0;
		poll_set_add_deadline(&session->polls, clock_monotonic_ns() + RETRY_NS);
		return true;
	}
	poll_set_add_deadline(&session->polls, until_ns);
	return true;
}

static bool has_not_run(const struct memory_dump *dump, const struct dump_thread *thread)
{
	const struct dump_slot *slot =
		slot_of(dump, model_thread(dump->session->model, thread->thread)->tid);
	return slot && tasks_has_not_run(&dump->session->target.tasks, &slot->task);
}

/* If neither thread has run since the dump began, what was read of them is consistent. */
static bool confirm_wait(void *context, const struct dump_thread *waiter,
			 const struct dump_thread *holder)
{
	const struct memory_dump *dump = context;
	struct objects *objects = &dump->session->reader.objects;
	if (has_not_run(dump, waiter) && has_not_run(dump, holder))
		return true;
	for (int confirmed = 0, attempts = 0; attempts < 4 * CONFIRMATIONS; attempts++) {
		uint64_t gc_epoch = objects_gc_epoch(objects);
		if (dump_entry_waits_for(objects, waiter->address, holder->address))
			confirmed++;
		else if (gc_epoch != GC_EPOCH_IN_PAUSE && gc_epoch == objects_gc_epoch(objects))
			return false;
		if (confirmed == CONFIRMATIONS)
			return true;
	}
	return false;
}

/* Every thread but those in Java code counts as having reached the safepoint. */
static uint32_t record_blocking_threads(const struct memory_dump *dump)
{
	struct model *model = dump->session->model;
	bool is_first_time = !model_fact(model, FACT_STALLED_BY);
	uint32_t first = 0;
	const struct dump_slot *slot;
	for (uint32_t i = 0, count = 0;
	     count < BLOCKING_THREADS_MAX && (slot = table_row(&dump->slots, i)); i++) {
		if (!slot->runs_java)
			continue;
		first = count++ ? first : slot->tid;
		if (is_first_time)
			table_append(
				&model->facts,
				&(struct fact){
					.id = FACT_STALLED_BY,
					.text = model_thread(model, slot->thread.thread)->name});
	}
	if (first)
		model_set_jvm_condition(model, JVM_CONDITION_STUCK_BEFORE_SAFEPOINT);
	return first;
}

uint32_t memory_dump_end(struct memory_dump *dump, struct error *why_incomplete)
{
	struct capture_session *session = dump->session;
	*why_incomplete = dump->why_incomplete;
	const struct dump_slot *slot;
	for (uint32_t i = 0; (slot = table_row(&dump->slots, i)); i++) {
		const struct dump_slot *holder = table_row(&dump->slots, slot->holder);
		if (slot->has_ended)
			continue;
		dump_builder_add_thread(&dump->builder, &slot->thread);
		if (holder && slot->holder_lock.object)
			dump_builder_add_lock(&dump->builder, holder->thread.java_id,
					      &slot->holder_lock);
		if (slot->has_moved)
			error_set(why_incomplete, ERROR_UNSUPPORTED,
				  "try again, or use `jdiag threaddump --attach`",
				  "some thread states and locks are missing, because the garbage "
				  "collector moved their objects; so a deadlock could be missing "
				  "too");
		if (slot->lacks_stack)
			error_set(
				why_incomplete, ERROR_PERMISSION,
				"use `jdiag threaddump --attach`; or allow ptrace, which needs "
				"CAP_SYS_PTRACE, no other debugger, and no seccomp rule against it",
				"running threads have no stacks, because jdiag may not stop them");
	}
	dump->builder.confirm = confirm_wait;
	dump->builder.context = dump;
	dump_builder_commit(&dump->builder, session);
	return dump->is_safepoint_pending ? record_blocking_threads(dump) : 0;
}
