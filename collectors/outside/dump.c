#include "collectors/outside/dump.h"

#include "collectors/dumps/drafting.h"
#include "collectors/hotspot/held.h"

/* No safepoint should take this long to reach. */
#define PENDING_TOO_LONG_US 50000
#define RUNNERS_MAX 8

struct dumper {
	struct run *run;
	struct observer *observer;
	struct drafting drafting;
	struct table contended; /* struct contended */
	struct table runners;	/* the thread_ids of those that were in Java code */
	uint32_t moved; /* threads and locks that were not where the references to them point */
};

/* A monitor that somebody waits for, and so one whose owner is worth finding by any means. */
struct contended {
	uint64_t owner;
	struct dump_lock lock;
};

static bool add_lock(struct dumper *dumper, uint64_t java_id, uint64_t object,
		     struct dump_lock *lock)
{
	bool found = object && objects_describe_lock(&dumper->observer->objects, object, lock);
	dumper->moved += object && !found;
	if (found)
		drafting_add_lock(&dumper->drafting, java_id, lock);
	return found;
}

/* Returns the identity of the monitor that the thread is blocked on, or 0. */
static uint64_t add_awaited_monitor(struct dumper *dumper, const struct sighting *seen,
				    enum thread_state state)
{
	const struct vm_thread *thread = &seen->vm_thread;
	struct contended contended = {.lock.kind = state == STATE_BLOCKED ? LOCK_REENTERING
									  : LOCK_WAITING_ON};
	if (!thread->waiting_monitor)
		contended.lock.kind = LOCK_ENTERING;
	uint64_t object =
		threads_awaited_object(&dumper->observer->objects, thread, &contended.owner);
	if (!add_lock(dumper, seen->object.java_id, object, &contended.lock) ||
	    contended.lock.kind == LOCK_WAITING_ON)
		return 0;
	if (contended.owner)
		table_intern(&dumper->contended, &contended);
	return thread->waiting_monitor ? 0 : contended.lock.object;
}

static void add_park_blocker(struct dumper *dumper, const struct sighting *seen)
{
	struct objects *objects = &dumper->observer->objects;
	uint64_t blocker = seen->object.park_blocker;
	struct dump_lock lock = {.kind = LOCK_PARKED_ON};
	if (!add_lock(dumper, seen->object.java_id, blocker, &lock))
		return;
	uint64_t owner = objects_follow(objects, blocker, "exclusiveOwnerThread");
	lock.kind = LOCK_SYNCHRONIZER;
	drafting_add_lock(&dumper->drafting, threads_java_id(objects, owner), &lock);
}

static void add_locks(struct dumper *dumper, const struct sighting *seen, enum thread_state state)
{
	const struct objects *objects = &dumper->observer->objects;
	const struct walk *walk = &dumper->run->stacks.walk;
	uint64_t entering = state == STATE_RUNNABLE ? 0 : add_awaited_monitor(dumper, seen, state);
	if ((state == STATE_WAITING || state == STATE_TIMED_WAITING) && !walk->mounted_count)
		add_park_blocker(dumper, seen);

	/* A frame lists the monitor that it is still trying to enter, too. */
	for (size_t i = 0; i < walk->monitor_count; i++) {
		uint64_t object = held_object(objects, &walk->monitors[i]);
		uint32_t depth = walk->monitors[i].depth;
		bool mounted = depth < walk->mounted_count;
		struct dump_lock lock = {.kind = LOCK_HELD,
					 .depth = mounted ? depth
							  : depth - (uint32_t)walk->mounted_count,
					 .mounted = mounted};
		if (objects_identity(objects, object) != entering)
			add_lock(dumper, seen->object.java_id, object, &lock);
	}
}

static void set_stacks(struct dumper *dumper, const struct sighting *seen,
		       struct dump_thread *thread)
{
	struct stack_reader *stacks = &dumper->run->stacks;
	const struct walk *walk = &stacks->walk;
	if (!walk->mounted_count) {
		thread->stack = stack_reader_stack(stacks, walk->count ? "not walked" : "not read");
		return;
	}
	thread->mounted_stack = stack_reader_stack(stacks, NULL);
	thread->mounted_java_id =
		threads_java_id(&dumper->observer->objects, seen->vm_thread.virtual_object);
	thread->stack = stack_reader_part(stacks, 0, walk->mounted_count, walk->count);
}

static void add_thread(struct dumper *dumper, const struct task *task)
{
	struct run *run = dumper->run;
	struct sighting seen = {0};
	struct dump_thread thread = {.flags = DUMP_THREAD_HAS_CPU, .cpu_ns = task->cpu_ns};
	if (dumper->observer->is_open) {
		observer_look(dumper->observer, task, WALK_NATIVE_BETWEEN | WALK_MONITORS, false,
			      &seen);
		set_stacks(dumper, &seen, &thread);
	}
	string_id name =
		seen.object.name ? seen.object.name : run_thread_name(run, task->tid, task->name);
	thread.thread = model_intern_thread(run->model, name, task->tid);
	thread.address = seen.vm_thread.address;
	if (seen.object.java_id) {
		thread.java_id = seen.object.java_id;
		thread.priority = seen.object.priority;
		thread.flags |= seen.object.is_daemon ? DUMP_THREAD_DAEMON : 0U;
		thread.state = (uint8_t)drafting_state(seen.object.status);
		add_locks(dumper, &seen, thread.state);
	}
	dumper->moved += seen.vm_thread.object && thread.stack && !seen.object.status;
	if (seen.is_java && seen.vm_thread.state == VM_STATE_IN_JAVA)
		table_append(&dumper->runners, &thread.thread);
	drafting_add_thread(&dumper->drafting, &thread);
}

/* No frame lists a monitor that was entered through JNI or by a native method. */
static void add_remaining_owners(struct dumper *dumper)
{
	const struct dump_thread *thread;
	for (uint32_t i = 0; (thread = table_row(&dumper->drafting.threads, i)); i++) {
		bool owner_is_id = target_has(&dumper->run->target, FEATURE_OWNER_IS_ID);
		uint64_t owner = owner_is_id ? thread->java_id : thread->address;
		const struct contended *monitor =
			table_row(&dumper->contended, table_find(&dumper->contended, &owner));
		if (!monitor)
			continue;
		struct dump_lock lock = monitor->lock;
		lock.kind = LOCK_HELD;
		lock.depth = DEPTH_UNKNOWN;
		drafting_add_lock(&dumper->drafting, thread->java_id, &lock);
	}
}

/* Every thread but those in Java code counts as having reached the safepoint. */
static uint32_t record_safepoint_holders(struct dumper *dumper)
{
	struct model *model = dumper->run->model;
	if (!dumper->runners.count)
		return 0;
	for (int looks = 0; looks < 5; looks++) {
		if (observer_safepoint_pending(dumper->observer) != TRISTATE_YES)
			return 0;
		usleep(PENDING_TOO_LONG_US / 5);
	}
	const thread_id *runner;
	bool is_news = !model_fact(model, FACT_STALLED_BY);
	for (uint32_t i = 0; is_news && (runner = table_row(&dumper->runners, i)); i++)
		table_append(&model->facts,
			     &(struct fact){.id = FACT_STALLED_BY,
					    .text = model_thread(model, *runner)->name});
	model_set_text(model, FACT_CONDITION, "stuck before a safepoint");
	runner = table_row(&dumper->runners, 0);
	return model_thread(model, *runner)->tid;
}

uint32_t outside_dump(struct run *run, struct error *shortfall)
{
	struct dumper dumper = {
		.run = run,
		.observer = &run->observer,
		.contended =
			table_of(sizeof(struct contended), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
		.runners = table_of(sizeof(thread_id), 0, RUNNERS_MAX),
	};
	drafting_init(&dumper.drafting);
	if (run_open_observer(run, shortfall) == 0)
		observer_refresh(dumper.observer);
	else
		error_prefix(shortfall, "the dump has no stacks, only what /proc shows");

	struct tasks *tasks = &run->target.tasks;
	tasks_refresh(tasks);
	bool was_pending = observer_safepoint_pending(dumper.observer) == TRISTATE_YES;
	for (uint32_t i = 0; i < tasks->rows.count; i++)
		if (tasks_live(tasks, i))
			add_thread(&dumper, tasks_live(tasks, i));
	add_remaining_owners(&dumper);
	drafting_commit(&dumper.drafting, run);

	if (dumper.moved && dumper.observer->objects.zgc.kind != ZGC_NONE)
		error_set(shortfall, ERROR_UNSUPPORTED, "try again; a dump through attach has them",
			  "some states and locks are missing, and a deadlock could be, as ZGC has "
			  "moved their objects");
	if (dumper.observer->was_refused)
		error_set(shortfall, ERROR_PERMISSION,
			  "allow ptrace: no other debugger, no seccomp rule against it, and "
			  "CAP_SYS_PTRACE",
			  "running threads have no stacks, as jdiag may not stop them");
	uint32_t holder = was_pending && run->target.stat.state != 'T'
				  ? record_safepoint_holders(&dumper)
				  : 0;
	table_deinit(&dumper.contended);
	table_deinit(&dumper.runners);
	return holder;
}
