#include "collectors/thread_dump/from_memory.h"

#include "collectors/lock_holders/wait_graph.h"
#include "collectors/thread_dump/thread_entry.h"

#define TURN_NS (10 * NS_PER_MS)

/* For a thread whose objects a collection is moving, or that the agent has yet to sample. */
#define RETRY_NS (5 * NS_PER_MS)
#define RETRY_FOR_NS (500 * NS_PER_MS)
#define RETRY_IN_PAUSE_FOR_NS (3 * NS_PER_SECOND)

/* For how long the holders and waiters are read again, if a collection keeps coming between. */
#define RESTART_FOR_NS (200 * NS_PER_MS)
#define RESTART_NS NS_PER_MS

/* No safepoint should take this long to reach. */
#define PENDING_TOO_LONG_US 50000
#define RUNNERS_MAX 8
#define CONFIRMATIONS 2

enum round {
	ROUND_START,
	ROUND_HOLDERS,
	ROUND_WAITERS,
	ROUND_OTHERS,
	ROUND_RETRY, /* as often as is needed */
};

struct member {
	uint32_t tid;
	uint32_t round; /* in which it is to be read */
	struct task task;
	uint32_t holder; /* the row of the thread that it waited for at the start, or TABLE_NONE */
	uint64_t address;

	bool is_read, has_ended, runs_java, lacks_stack, has_moved;
	struct dump_thread thread;
	struct dump_lock claim; /* what `holder` turned out to have; no object if nothing */
};

struct known_monitor {
	uint64_t monitor;
	uint64_t object;
	uint64_t class_name;
};

static struct member *member_of(const struct outside_dump *dump, uint32_t tid)
{
	return table_row(&dump->members, table_find(&dump->members, &tid));
}

/* So that a holder's stack is taken while it still has the lock. */
static void put_holders_first(struct outside_dump *dump)
{
	struct roster roster;
	roster_init(&roster);
	dump->heap_age = objects_heap_age(&dump->run->observer.objects);
	roster_read(&roster, dump->run, run_time_ns(dump->run));
	const struct place *place;
	for (uint32_t i = 0; (place = table_row(&roster.places, i)); i++) {
		struct member *member = member_of(dump, place->tid);
		const struct place *holding = roster_place_of(&roster, place->awaited.holder);
		struct member *holder = holding ? member_of(dump, holding->tid) : NULL;
		if (!member || !holder || !roster_waits_for_lock(place))
			continue;
		member->holder = table_find(&dump->members, &holder->tid);
		member->round = member->round == ROUND_HOLDERS ? ROUND_HOLDERS : ROUND_WAITERS;
		holder->round = ROUND_HOLDERS;
		holder->address = holding->address;
	}
	roster_deinit(&roster);
}

void outside_dump_begin(struct outside_dump *dump, struct run *run, bool is_detailed)
{
	*dump = (struct outside_dump){
		.run = run,
		.is_detailed = is_detailed,
		.members = table_of(sizeof(struct member), sizeof(uint32_t), TASKS_MAX),
		.monitors = table_of(sizeof(struct known_monitor), sizeof(uint64_t),
				     DUMP_LOCKS_MAX_ROWS),
	};
	drafting_init(&dump->drafting);
	struct tasks *tasks = &run->target.tasks;
	tasks_refresh(tasks);
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		if (task)
			table_intern(&dump->members, &(struct member){task->tid, ROUND_OTHERS,
								      *task, .holder = TABLE_NONE});
	}
	if (run_open_memory(run, &dump->shortfall) < 0) {
		error_prefix(&dump->shortfall, "the dump has no stacks, only what /proc shows");
		return;
	}
	dump->was_pending = observer_safepoint_pending(&run->observer) == TRISTATE_YES;
	dump->restart_until_ns = clock_monotonic_ns() + RESTART_FOR_NS;
}

void outside_dump_deinit(struct outside_dump *dump)
{
	drafting_deinit(&dump->drafting);
	table_deinit(&dump->members);
	table_deinit(&dump->monitors);
}

/* A collection can move an object between two of its waiters, but not its monitor. */
static void keep_first_identity(struct outside_dump *dump, struct dump_entry *entry)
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
static void find_claim(struct outside_dump *dump, struct member *member,
		       const struct dump_entry *entry)
{
	const struct member *holder = table_row(&dump->members, member->holder);
	const struct dump_lock *awaited = &entry->locks[0];
	bool is_parked = awaited->kind == LOCK_PARKED_ON;
	if (!holder || !entry->lock_count || (!is_parked && awaited->kind != LOCK_ENTERING) ||
	    !dump_entry_waits_for(&dump->run->observer.objects, entry->thread.address,
				  holder->address))
		return;
	member->claim = *awaited;
	member->claim.kind = is_parked ? LOCK_SYNCHRONIZER : LOCK_HELD;
	member->claim.depth = is_parked ? 0 : DEPTH_UNKNOWN;
}

static bool may_retry(const struct outside_dump *dump)
{
	int64_t retried_ns =
		dump->round < ROUND_RETRY ? 0 : clock_monotonic_ns() - dump->retrying_since_ns;
	bool in_pause = !dump->is_detailed &&
			objects_heap_age(&dump->run->observer.objects) == HEAP_AGE_IN_PAUSE;
	return dump->run->target.stat.state != 'T' &&
	       retried_ns < (in_pause ? RETRY_IN_PAUSE_FOR_NS : RETRY_FOR_NS);
}

static void read_member(struct outside_dump *dump, struct member *member)
{
	struct run *run = dump->run;
	struct dump_entry entry;
	dump_entry_read(run, &member->task, dump->is_detailed, &entry);
	member->is_read = member->has_ended =
		!entry.thread.java_id && run->observer.is_open &&
		tasks_read_cpu_ns(&run->target.tasks, member->task.host_tid) < 0;
	if (member->has_ended)
		return;
	stack_id sampled = entry.lacks_stack ? run_running_stack(run, member->tid) : 0;
	if (sampled) {
		entry.thread.stack = sampled;
		entry.thread.state = STATE_RUNNABLE;
		entry.lacks_stack = false;
		entry.lock_count = entry.monitor = 0;
	}
	if ((entry.has_moved || (entry.lacks_stack && run_samples_running(run))) &&
	    may_retry(dump)) {
		member->round = ROUND_RETRY;
		dump->deferred++;
		return;
	}
	if (entry.monitor)
		keep_first_identity(dump, &entry);
	find_claim(dump, member, &entry);
	for (size_t i = 0; i < entry.lock_count; i++)
		drafting_add_lock(&dump->drafting, entry.thread.java_id, &entry.locks[i]);
	member->is_read = true;
	member->thread = entry.thread;
	member->runs_java = entry.runs_java;
	member->lacks_stack = entry.lacks_stack;
	member->has_moved = entry.has_moved;
}

/* Locks are told apart by their addresses, so those that matter are read between two collections.
 */
static bool restart_if_collected(struct outside_dump *dump)
{
	if (clock_monotonic_ns() >= dump->restart_until_ns || dump->run->target.stat.state == 'T' ||
	    (dump->heap_age != HEAP_AGE_IN_PAUSE &&
	     dump->heap_age == objects_heap_age(&dump->run->observer.objects)))
		return false;
	struct member *member;
	for (uint32_t i = 0; (member = table_row(&dump->members, i)); i++)
		*member = (struct member){member->tid, ROUND_OTHERS, member->task,
					  .holder = TABLE_NONE};
	drafting_deinit(&dump->drafting);
	table_deinit(&dump->monitors);
	dump->round = ROUND_START;
	dump->deferred = 0;
	waiting_until(&dump->run->waiting, clock_monotonic_ns() + RESTART_NS);
	return true;
}

bool outside_dump_step(struct outside_dump *dump)
{
	struct run *run = dump->run;
	int64_t until_ns = clock_monotonic_ns() + TURN_NS;
	stack_reader_refresh(&run->stacks);
	if (dump->round == ROUND_START) {
		if (run->observer.is_open)
			put_holders_first(dump);
		dump->round = ROUND_HOLDERS;
	}
	while (clock_monotonic_ns() < until_ns) {
		struct member *member = table_row(&dump->members, dump->next++);
		if (member && !member->is_read && member->round == dump->round)
			read_member(dump, member);
		if (member)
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
		bool has_more = dump->deferred;
		dump->round = ROUND_RETRY;
		dump->deferred = 0;
		waiting_until(&run->waiting, clock_monotonic_ns() + RETRY_NS);
		return has_more;
	}
	waiting_until(&run->waiting, until_ns);
	return true;
}

static bool has_stood_still(const struct outside_dump *dump, const struct dump_thread *thread)
{
	const struct member *member =
		member_of(dump, model_thread(dump->run->model, thread->thread)->tid);
	return member && tasks_has_stood_still(&dump->run->target.tasks, &member->task);
}

/* What was read of two threads that have not run since the dump began is of one moment. */
static bool confirm_wait(void *context, const struct dump_thread *waiter,
			 const struct dump_thread *holder)
{
	const struct outside_dump *dump = context;
	struct objects *objects = &dump->run->observer.objects;
	if (has_stood_still(dump, waiter) && has_stood_still(dump, holder))
		return true;
	for (int confirmed = 0, looks = 0; looks < 4 * CONFIRMATIONS; looks++) {
		uint64_t heap_age = objects_heap_age(objects);
		if (dump_entry_waits_for(objects, waiter->address, holder->address))
			confirmed++;
		else if (heap_age != HEAP_AGE_IN_PAUSE && heap_age == objects_heap_age(objects))
			return false;
		if (confirmed == CONFIRMATIONS)
			return true;
	}
	return false;
}

/* Every thread but those in Java code counts as having reached the safepoint. */
static uint32_t record_safepoint_holders(const struct outside_dump *dump)
{
	struct model *model = dump->run->model;
	for (int looks = 0; looks < 5; looks++) {
		if (observer_safepoint_pending(&dump->run->observer) != TRISTATE_YES)
			return 0;
		usleep(PENDING_TOO_LONG_US / 5);
	}
	bool is_news = !model_fact(model, FACT_STALLED_BY);
	uint32_t first = 0;
	const struct member *member;
	for (uint32_t i = 0, count = 0;
	     count < RUNNERS_MAX && (member = table_row(&dump->members, i)); i++) {
		if (!member->runs_java)
			continue;
		first = count++ ? first : member->tid;
		if (is_news)
			table_append(
				&model->facts,
				&(struct fact){
					.id = FACT_STALLED_BY,
					.text = model_thread(model, member->thread.thread)->name});
	}
	if (first)
		model_set_text(model, FACT_CONDITION, "stuck before a safepoint");
	return first;
}

uint32_t outside_dump_end(struct outside_dump *dump, struct error *shortfall)
{
	struct run *run = dump->run;
	*shortfall = dump->shortfall;
	const struct member *member;
	for (uint32_t i = 0; (member = table_row(&dump->members, i)); i++) {
		const struct member *holder = table_row(&dump->members, member->holder);
		if (member->has_ended)
			continue;
		drafting_add_thread(&dump->drafting, &member->thread);
		if (holder && member->claim.object)
			drafting_add_lock(&dump->drafting, holder->thread.java_id, &member->claim);
		if (member->has_moved)
			error_set(shortfall, ERROR_UNSUPPORTED,
				  "try again; `jdiag threaddump --attach` has them",
				  "some states and locks are missing, and a deadlock could be, as "
				  "the garbage collector has "
				  "moved their objects");
		if (member->lacks_stack)
			error_set(shortfall, ERROR_PERMISSION,
				  "`jdiag threaddump --attach` asks the JVM; or allow ptrace: no "
				  "other debugger, no seccomp rule against it, and "
				  "CAP_SYS_PTRACE",
				  "running threads have no stacks, as jdiag may not stop them");
	}
	dump->drafting.confirm = confirm_wait;
	dump->drafting.context = dump;
	drafting_commit(&dump->drafting, run);
	return dump->is_detailed && dump->was_pending && run->target.stat.state != 'T'
		       ? record_safepoint_holders(dump)
		       : 0;
}
