#include "collectors/thread_dump/thread_entry.h"

#include "collectors/session/dump_builder.h"
#include "hotspot/frame_monitors.h"
#include "hotspot/waits.h"

#define ATTEMPTS_MAX 3

/* Returns the lock, or NULL. */
static const struct dump_lock *add_lock(struct dump_entry *entry, struct objects *objects,
					uint64_t object, struct dump_lock lock)
{
	bool found = object && objects_describe_lock(objects, object, &lock);
	entry->has_moved |= object && !found;
	if (!found)
		return NULL;
	entry->locks[entry->lock_count] = lock;
	return &entry->locks[entry->lock_count++];
}

/* Returns the identity of the monitor that the thread is blocked on, or 0. */
static uint64_t add_awaited_monitor(struct dump_entry *entry, struct objects *objects,
				    const struct vm_thread *thread)
{
	struct dump_lock lock = {.kind = LOCK_ENTERING};
	if (thread->waiting_monitor)
		lock.kind =
			entry->thread.state == STATE_BLOCKED ? LOCK_REENTERING : LOCK_WAITING_ON;
	uint64_t owner;
	const struct dump_lock *added =
		add_lock(entry, objects, vm_thread_awaited_object(objects, thread, &owner), lock);
	if (added)
		entry->monitor =
			thread->waiting_monitor ? thread->waiting_monitor : thread->pending_monitor;
	return added && !thread->waiting_monitor ? added->object : 0;
}

static void add_awaited_class(struct dump_entry *entry, struct objects *objects,
			      const struct vm_thread *thread)
{
	struct dump_lock lock = {.kind = LOCK_CLASS_INIT};
	uint64_t initialiser;
	if (waits_class_init(objects, thread, &lock.class_name, &initialiser))
		entry->locks[entry->lock_count++] = lock;
}

static void add_locks(struct dump_entry *entry, struct capture_session *session,
		      const struct thread_snapshot *seen)
{
	struct objects *objects = &session->reader.objects;
	const struct walk *walk = &session->stacks.walk;
	enum thread_state state = entry->thread.state;
	uint64_t entering = 0;
	if (state == STATE_RUNNABLE)
		add_awaited_class(entry, objects, &seen->vm_thread);
	else
		entering = add_awaited_monitor(entry, objects, &seen->vm_thread);
	if ((state == STATE_WAITING || state == STATE_TIMED_WAITING) && !walk->mounted_count)
		add_lock(entry, objects, seen->object.park_blocker,
			 (struct dump_lock){.kind = LOCK_PARKED_ON});

	/* A frame lists the monitor that it is still trying to enter, too. */
	for (size_t i = 0; !entry->lacks_stack && i < walk->monitor_count; i++) {
		uint64_t object = frame_monitor_object(objects, &walk->monitors[i]);
		uint32_t depth = walk->monitors[i].depth;
		bool mounted = depth < walk->mounted_count;
		struct dump_lock lock = {.kind = LOCK_HELD,
					 .depth = mounted ? depth
							  : depth - (uint32_t)walk->mounted_count,
					 .mounted = mounted};
		if (objects_canonical_address(objects, object) != entering)
			add_lock(entry, objects, object, lock);
	}
}

static void set_stacks(struct dump_entry *entry, struct capture_session *session,
		       const struct thread_snapshot *seen)
{
	struct stack_reader *stacks = &session->stacks;
	const struct walk *walk = &stacks->walk;
	struct dump_thread *thread = &entry->thread;
	if (!walk->mounted_count) {
		thread->stack =
			stack_reader_dump_stack(stacks, walk->count ? "not walked" : "not read");
		return;
	}
	thread->mounted_stack = stack_reader_dump_stack(stacks, NULL);
	thread->mounted_java_id =
		thread_object_java_id(&session->reader.objects, seen->vm_thread.virtual_object);
	thread->stack =
		model_intern_dump_stack(session->model, 0, walk->frames + walk->mounted_count,
					walk->count - walk->mounted_count);
}

static void clear_walk(struct walk *walk, enum walk_end end)
{
	walk->end = end;
	walk->count = walk->mounted_count = walk->monitor_count = 0;
}

/* Only for a thread that is asleep in native code, whose walk has the native frames. */
static void add_kernel_frames(struct capture_session *session, const struct task *task,
			      const struct thread_snapshot *seen)
{
	struct walk *walk = &session->stacks.walk;
	bool is_in_native = !seen->is_java || seen->vm_thread.state == VM_STATE_IN_NATIVE;
	frame_id frames[2];
	if (seen->is_running || !is_in_native || walk->count > WALK_MAX_FRAMES - COUNT_OF(frames))
		return;
	struct sleeping_thread thread = {task->tid, task->host_tid, .top = seen->top,
					 .anchor = seen->vm_thread.anchor, .syscall = NO_SYSCALL};
	size_t count = kernel_waits_read(&session->kernel_waits, &thread, frames);
	memmove(walk->frames + count, walk->frames, walk->count * sizeof *frames);
	memcpy(walk->frames, frames, count * sizeof *frames);
	walk->count += count;
	walk->mounted_count += walk->mounted_count ? count : 0;
	for (size_t i = 0; i < walk->monitor_count; i++)
		walk->monitors[i].depth += (uint32_t)count;
}

static void read_thread(struct capture_session *session, const struct task *task, bool is_detailed,
			struct thread_snapshot *seen)
{
	struct thread_reader *reader = &session->reader;
	bool may_stop = !session->plan.why_no_memory.code;
	if (is_detailed && may_stop) {
		thread_reader_read(reader, task, WALK_NATIVE_BETWEEN | WALK_MONITORS, false, seen);
		add_kernel_frames(session, task, seen);
		return;
	}
	const struct listed_thread *listed =
		table_row(&reader->java_threads, table_find(&reader->java_threads, &task->tid));
	const struct vm_thread *thread = &seen->vm_thread;
	seen->is_java =
		listed && vm_thread_read(&reader->objects, listed->address, &seen->vm_thread);
	if (seen->is_java)
		vm_thread_read_object(&reader->objects, thread, task->name, &seen->object);
	if (!seen->is_java || (!thread->anchor.sp && thread->state != VM_STATE_IN_JAVA))
		clear_walk(&session->stacks.walk, WALK_COMPLETE);
	else if (thread_reader_walk_from_anchor(reader, thread, WALK_JAVA_ONLY | WALK_MONITORS))
		return;
	else if (may_stop && !reader->was_refused)
		thread_reader_read(reader, task, WALK_JAVA_ONLY | WALK_MONITORS, true, seen);
	else
		clear_walk(&session->stacks.walk, WALK_BROKEN);
}

/* The state was read before the stack, and matches it only if it has not changed since. */
static bool has_changed(struct objects *objects, const struct task *task,
			const struct thread_snapshot *seen)
{
	struct vm_thread thread;
	struct thread_object object;
	return seen->object.status && vm_thread_read(objects, seen->vm_thread.address, &thread) &&
	       vm_thread_read_object(objects, &thread, task->name, &object) &&
	       (object.status != seen->object.status ||
		thread.pending_monitor != seen->vm_thread.pending_monitor);
}

static void describe(struct dump_entry *entry, struct capture_session *session,
		     const struct thread_snapshot *seen)
{
	struct dump_thread *thread = &entry->thread;
	entry->runs_java = seen->is_java && seen->vm_thread.state == VM_STATE_IN_JAVA;
	entry->lacks_stack = seen->is_java && session->stacks.walk.end == WALK_BROKEN &&
			     (session->reader.was_refused || session->plan.why_no_memory.code);
	set_stacks(entry, session, seen);
	thread->address = seen->vm_thread.address;
	if (seen->object.java_id) {
		thread->java_id = seen->object.java_id;
		thread->priority = seen->object.priority;
		thread->flags |= seen->object.is_daemon ? DUMP_THREAD_DAEMON : 0U;
		thread->state = (uint8_t)thread_state_from_jvmti(seen->object.status);
		add_locks(entry, session, seen);
	}
	entry->has_moved |= seen->vm_thread.object && thread->stack && !seen->object.status;
}

void dump_entry_read(struct capture_session *session, const struct task *task, bool is_detailed,
		     struct dump_entry *entry)
{
	struct objects *objects = &session->reader.objects;
	struct thread_snapshot seen;
	bool is_consistent = false;
	for (int attempts = 0; !is_consistent && attempts < ATTEMPTS_MAX; attempts++) {
		seen = (struct thread_snapshot){0};
		*entry = (struct dump_entry){
			.thread = {.flags = DUMP_THREAD_HAS_CPU, .cpu_ns = task->cpu_ns}};
		if (!session->reader.is_open)
			break;
		uint64_t gc_epoch = objects_gc_epoch(objects);
		read_thread(session, task, is_detailed, &seen);
		describe(entry, session, &seen);
		bool has_run = !tasks_has_not_run(&session->target.tasks, task);
		is_consistent = gc_epoch == objects_gc_epoch(objects) &&
				!(has_run && has_changed(objects, task, &seen));
	}
	string_id name = seen.object.name ? seen.object.name
					  : session_thread_name(session, task->tid, task->name);
	entry->thread.thread = model_intern_thread(session->model, name, task->tid);
}

bool dump_entry_waits_for(struct objects *objects, uint64_t waiter, uint64_t holder)
{
	struct vm_thread waiting, holding;
	struct thread_object object;
	if (!vm_thread_read(objects, waiter, &waiting) ||
	    !vm_thread_read(objects, holder, &holding) || waiting.state != VM_STATE_BLOCKED)
		return false;
	vm_thread_read_object(objects, &waiting, "", &object);

	/* A thread that has been notified must enter its monitor again. */
	if (waiting.waiting_monitor && thread_state_from_jvmti(object.status) == STATE_BLOCKED)
		waiting.pending_monitor = waiting.waiting_monitor;
	if (!waiting.pending_monitor)
		return holding.object &&
		       objects_canonical_address(objects, holding.object) ==
			       objects_canonical_address(
				       objects, objects_follow_field(objects, object.park_blocker,
								     "exclusiveOwnerThread"));
	AUTO_TABLE struct table threads = table_of(sizeof holding, 0, 1);
	table_append(&threads, &holding);
	return waits_find(objects, &threads, &waiting).holder == holder;
}
