#include "collectors/vthreads/read.h"

#include "collectors/session/dump_builder.h"
#include "core/text.h"
#include "helper/ptrace_snapshot.h"
#include "hotspot/frame_monitors.h"
#include "hotspot/frames.h"
#include "hotspot/stack_chunk.h"

#define ATTEMPTS_MAX 6
#define STATE_MASK 0xff /* above it is a bit for "suspended" */

/* ObjectWaiter (JDK 24+) is not in VMStructs. It is trusted if it points back to the thread. */
#define WAITER_THREAD 24
#define WAITER_MONITOR 32

/* The constants of java.lang.VirtualThread, whose values change even between updates. */
static const struct {
	const char *name;
	enum thread_state state;
} state_names[] = {
	{"NEW", STATE_TERMINATED},  {"TERMINATED", STATE_TERMINATED},
	{"PARKED", STATE_WAITING},  {"TIMED_PARKED", STATE_TIMED_WAITING},
	{"WAIT", STATE_WAITING},    {"TIMED_WAIT", STATE_TIMED_WAITING},
	{"BLOCKED", STATE_BLOCKED},
};

/* If these are the same before and after a walk, the thread has not run in between. */
struct vthread_stamp {
	uint64_t state;
	uint64_t is_mounted;
	uint64_t carrier;
	uint64_t blocker;
	uint64_t waiter;
	struct stack_chunk_top top;
};

void vthread_reader_init(struct vthread_reader *vthreads, struct thread_reader *reader,
			 uint64_t class, bool may_stop)
{
	struct objects *objects = &reader->objects;
	uint64_t statics = objects_mirror(objects, class);
	*vthreads = (struct vthread_reader){reader, class, may_stop, {0}};
	memset(vthreads->states, STATE_RUNNABLE, sizeof vthreads->states);
	for (size_t i = 0; i < COUNT_OF(state_names); i++) {
		uint64_t value =
			objects_number_field(objects, statics, class, state_names[i].name, 4);
		if (value < VIRTUAL_STATES_MAX &&
		    objects_has_field(objects, class, state_names[i].name))
			vthreads->states[value] = (uint8_t)state_names[i].state;
	}
}

static enum thread_state state_of(const struct vthread_reader *vthreads, uint64_t number)
{
	number &= STATE_MASK;
	return number < VIRTUAL_STATES_MAX ? vthreads->states[number] : STATE_UNKNOWN;
}

static struct vthread_stamp read_stamp(const struct vthread_reader *vthreads, uint64_t thread)
{
	struct objects *objects = &vthreads->reader->objects;
	uint64_t class = vthreads->class;
	uint64_t continuation = objects_reference_field(objects, thread, class, "cont");
	return (struct vthread_stamp){
		.state = objects_number_field(objects, thread, class, "state", 4),
		.is_mounted = objects_number_field(
			objects, continuation, objects_class(objects, continuation), "mounted", 1),
		.carrier = objects_reference_field(objects, thread, class, "carrierThread"),
		.blocker = objects_reference_field(objects, thread, class, "parkBlocker"),
		.waiter = objects_number_field(objects, thread, class, "objectWaiter", 8),
		.top = stack_chunk_top_of(objects, continuation),
	};
}

static uint64_t awaited_object(const struct objects *objects, uint64_t waiter, uint64_t thread)
{
	const struct memory *memory = objects->vm->memory;
	uint64_t owner, handle = waiter ? memory_word(memory, waiter + WAITER_THREAD) : 0;
	uint64_t waiting = objects_decode(objects, memory_word(memory, handle));
	if (objects_canonical_address(objects, waiting) !=
	    objects_canonical_address(objects, thread))
		return 0;
	return object_monitor_read(objects, memory_word(memory, waiter + WAITER_MONITOR), &owner);
}

static void add_stack_chunk(struct thread_reader *reader, const struct vthread_stamp *stamp)
{
	stack_chunk_walk(&reader->objects, stamp->top.chunk, reader->stack,
			 PTRACE_SNAPSHOT_MAX_STACK_BYTES, &reader->stacks->walk);
}

static void read_unmounted(struct thread_reader *reader, uint64_t thread,
			   const struct vthread_stamp *stamp, struct vthread_snapshot *result)
{
	struct walk *walk = &reader->stacks->walk;
	if (!stamp->top.chunk && result->state == STATE_RUNNABLE) {
		walk->end = WALK_COMPLETE; /* it has not run yet */
		return;
	}
	add_stack_chunk(reader, stamp);

	/* A thread that was woken to retry its monitor does not own it yet. */
	result->monitor = awaited_object(&reader->objects, stamp->waiter, thread);
	if (result->monitor && result->state == STATE_RUNNABLE)
		result->state = STATE_BLOCKED;
}

static const struct task *task_of(struct thread_reader *reader, uint64_t java_thread)
{
	struct tasks *tasks = &reader->target->tasks;
	uint32_t tid = vm_thread_tid(&reader->stacks->vm, java_thread);
	for (int tries = 0; tid && tries < 2; tries++) {
		if (tries)
			tasks_refresh(tasks);
		for (uint32_t i = 0; i < tasks->rows.count; i++)
			if (tasks_live(tasks, i) && tasks_live(tasks, i)->tid == tid)
				return tasks_live(tasks, i);
	}
	return NULL;
}

static bool walk_carrier(const struct vthread_reader *vthreads, uint64_t carrier,
			 struct thread_snapshot *seen)
{
	struct thread_reader *reader = vthreads->reader;
	struct objects *objects = &reader->objects;
	uint64_t address =
		objects_number_field(objects, carrier, objects->thread_class, "eetop", 8);
	if (!vm_thread_read(objects, address, &seen->vm_thread))
		return false;
	vm_thread_read_object(objects, &seen->vm_thread, "", &seen->object);
	if (thread_reader_walk_from_anchor(reader, &seen->vm_thread, WALK_MONITORS))
		return true;
	const struct task *task = vthreads->may_stop ? task_of(reader, address) : NULL;
	if (task)
		thread_reader_read(reader, task, WALK_MONITORS, true, seen);
	return task;
}

static void read_mounted(const struct vthread_reader *vthreads, uint64_t thread,
			 const struct vthread_stamp *stamp, struct vthread_snapshot *result)
{
	struct thread_reader *reader = vthreads->reader;
	const struct objects *objects = &reader->objects;
	struct walk *walk = &reader->stacks->walk;
	struct thread_snapshot seen = {0};
	result->state = STATE_RUNNABLE;
	if (!walk_carrier(vthreads, stamp->carrier, &seen) || !walk->mounted_count ||
	    objects_canonical_address(objects, seen.vm_thread.virtual_object) !=
		    objects_canonical_address(objects, thread)) {
		walk->end = WALK_BROKEN;
		return;
	}
	walk->count = walk->mounted_count;
	while (walk->monitor_count && walk->monitors[walk->monitor_count - 1].depth >= walk->count)
		walk->monitor_count--;
	for (size_t i = 0; i < walk->monitor_count; i++)
		walk->monitors[i].reference = frame_monitor_object(objects, &walk->monitors[i]);
	walk->end = WALK_COMPLETE;
	if (walk->mounted_truncated)
		add_stack_chunk(reader, stamp);

	if (seen.object.status)
		result->state = thread_state_from_jvmti(seen.object.status);
	uint64_t owner;
	result->monitor = vm_thread_awaited_object(objects, &seen.vm_thread, &owner);
}

/* As in the JDK's own stack traces: not the frames that mount and unmount it. */
static void keep_own_frames(const struct model *model, struct walk *walk)
{
	size_t kept = 0, monitor = 0;
	for (size_t i = 0; i < walk->count; i++) {
		const struct frame *frame = model_frame(model, walk->frames[i]);
		const char *class = model_text(model, frame->class_name);
		for (; monitor < walk->monitor_count && walk->monitors[monitor].depth == i;
		     monitor++)
			walk->monitors[monitor].depth = (uint32_t)kept;
		if (frame->kind == FRAME_JAVA &&
		    strcmp(class, "jdk.internal.vm.Continuation") != 0 &&
		    !text_starts_with(class, "java.lang.VirtualThread$") &&
		    !frames_is_method(model, walk->frames[i], "java.lang.VirtualThread",
				      "yieldContinuation"))
			walk->frames[kept++] = walk->frames[i];
	}
	walk->count = kept;
}

void vthread_read(struct vthread_reader *vthreads, uint64_t thread, struct vthread_snapshot *result)
{
	struct thread_reader *reader = vthreads->reader;
	struct walk *walk = &reader->stacks->walk;
	uint64_t java_id = thread_object_java_id(&reader->objects, thread);
	struct vthread_stamp before, after = read_stamp(vthreads, thread);
	for (int attempts = 0; attempts < ATTEMPTS_MAX; attempts++) {
		before = after;
		*result = (struct vthread_snapshot){java_id, state_of(vthreads, before.state),
						    before.blocker, 0, before.waiter};
		walk->count = walk->monitor_count = 0;
		if (result->state == STATE_TERMINATED)
			return;
		if (before.is_mounted)
			read_mounted(vthreads, thread, &before, result);
		else
			read_unmounted(reader, thread, &before, result);
		memory_cache_invalidate(&reader->target->memory);
		after = read_stamp(vthreads, thread);
		if (walk->end != WALK_BROKEN && memcmp(&before, &after, sizeof after) == 0) {
			walk->mounted_count = 0;
			keep_own_frames(reader->stacks->model, walk);
			return;
		}
	}
	*result = (struct vthread_snapshot){java_id, state_of(vthreads, after.state), 0, 0, 0};
	walk->count = walk->monitor_count = walk->mounted_count = 0;
	walk->end = WALK_BROKEN;
}

static bool append_name(const struct vthread_reader *vthreads, uint64_t thread, struct buffer *name)
{
	struct objects *objects = &vthreads->reader->objects;
	return objects_append_string(
		objects, objects_reference_field(objects, thread, vthreads->class, "name"), name);
}

/* The name is read twice, in case the GC has moved it and put other text in its place. */
bool vthread_read_name(struct vthread_reader *vthreads, uint64_t thread, uint64_t java_id,
		       struct buffer *name)
{
	struct objects *objects = &vthreads->reader->objects;
	AUTO_BUFFER struct buffer again = {0};
	if (!append_name(vthreads, thread, name))
		return false;
	if (name->length) {
		memory_cache_invalidate(objects->vm->memory);
		if (!append_name(vthreads, thread, &again))
			return false;
	}
	return strcmp(buffer_text(name), buffer_text(&again)) == 0 &&
	       objects_class(objects, thread) == vthreads->class &&
	       thread_object_java_id(objects, thread) == java_id;
}

bool vthread_read_wait(struct vthread_reader *vthreads, uint64_t java_thread,
		       struct vthread_snapshot *result)
{
	struct objects *objects = &vthreads->reader->objects;
	struct vm_thread thread;
	if (!vm_thread_read(objects, java_thread, &thread))
		return false;
	uint64_t owner, object = thread.virtual_object ? thread.virtual_object : thread.object;
	*result = (struct vthread_snapshot){
		.java_id = thread_object_java_id(objects, object),
		.blocker = objects_reference_field(objects, object, objects->thread_class,
						   "parkBlocker"),
		.monitor = vm_thread_awaited_object(objects, &thread, &owner)};
	return result->blocker || result->monitor;
}
