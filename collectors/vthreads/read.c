#include "collectors/vthreads/read.h"

#include "collectors/session/dump_builder.h"
#include "core/text.h"
#include "helper/ptrace_snapshot.h"
#include "hotspot/frame_monitors.h"
#include "hotspot/frames.h"
#include "hotspot/stack_chunk.h"

#define LOOKS_MAX 6
#define STATE_MASK 0xff /* above it is a bit for "suspended" */

/* ObjectWaiter (JDK 24+) is not described. It is believed if it leads back to the thread. */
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

/* What says that a thread has not moved, if it is the same before and after. */
struct pose {
	uint64_t state;
	uint64_t is_mounted;
	uint64_t carrier;
	uint64_t blocker;
	uint64_t waiter;
	struct frozen_top top;
};

void virtual_watcher_init(struct virtual_watcher *watcher, struct observer *observer,
			  uint64_t class, bool may_stop)
{
	struct objects *objects = &observer->objects;
	uint64_t statics = objects_statics(objects, class);
	*watcher = (struct virtual_watcher){observer, class, may_stop, {0}};
	memset(watcher->states, STATE_RUNNABLE, sizeof watcher->states);
	for (size_t i = 0; i < COUNT_OF(state_names); i++) {
		uint64_t value = objects_number(objects, statics, class, state_names[i].name, 4);
		if (value < VIRTUAL_STATES_MAX &&
		    objects_has_field(objects, class, state_names[i].name))
			watcher->states[value] = (uint8_t)state_names[i].state;
	}
}

static enum thread_state state_of(const struct virtual_watcher *watcher, uint64_t number)
{
	number &= STATE_MASK;
	return number < VIRTUAL_STATES_MAX ? watcher->states[number] : STATE_UNKNOWN;
}

static struct pose read_pose(const struct virtual_watcher *watcher, uint64_t thread)
{
	struct objects *objects = &watcher->observer->objects;
	uint64_t class = watcher->class;
	uint64_t continuation = objects_reference(objects, thread, class, "cont");
	return (struct pose){
		.state = objects_number(objects, thread, class, "state", 4),
		.is_mounted = objects_number(objects, continuation,
					     objects_class(objects, continuation), "mounted", 1),
		.carrier = objects_reference(objects, thread, class, "carrierThread"),
		.blocker = objects_reference(objects, thread, class, "parkBlocker"),
		.waiter = objects_number(objects, thread, class, "objectWaiter", 8),
		.top = frozen_top_of(objects, continuation),
	};
}

static uint64_t awaited_object(const struct objects *objects, uint64_t waiter, uint64_t thread)
{
	const struct memory *memory = objects->vm->memory;
	uint64_t owner, handle = waiter ? memory_word(memory, waiter + WAITER_THREAD) : 0;
	uint64_t waiting = objects_decode(objects, memory_word(memory, handle));
	if (objects_identity(objects, waiting) != objects_identity(objects, thread))
		return 0;
	return threads_monitor_object(objects, memory_word(memory, waiter + WAITER_MONITOR),
				      &owner);
}

static void add_frozen(struct observer *observer, const struct pose *pose)
{
	frozen_walk(&observer->objects, pose->top.chunk, observer->stack, PEEK_MAX_STACK_BYTES,
		    &observer->stacks->walk);
}

static void look_unmounted(struct observer *observer, uint64_t thread, const struct pose *pose,
			   struct virtual_sighting *sighting)
{
	struct walk *walk = &observer->stacks->walk;
	if (!pose->top.chunk && sighting->state == STATE_RUNNABLE) {
		walk->end = WALK_WHOLE; /* it is yet to run */
		return;
	}
	add_frozen(observer, pose);

	/* One that has been woken to try for its monitor again has not got it yet. */
	sighting->monitor = awaited_object(&observer->objects, pose->waiter, thread);
	if (sighting->monitor && sighting->state == STATE_RUNNABLE)
		sighting->state = STATE_BLOCKED;
}

static const struct task *task_of(struct observer *observer, uint64_t java_thread)
{
	struct tasks *tasks = &observer->target->tasks;
	uint32_t tid = threads_tid(&observer->stacks->vm, java_thread);
	for (int tries = 0; tid && tries < 2; tries++) {
		if (tries)
			tasks_refresh(tasks);
		for (uint32_t i = 0; i < tasks->rows.count; i++)
			if (tasks_live(tasks, i) && tasks_live(tasks, i)->tid == tid)
				return tasks_live(tasks, i);
	}
	return NULL;
}

static bool walk_carrier(const struct virtual_watcher *watcher, uint64_t carrier,
			 struct sighting *seen)
{
	struct observer *observer = watcher->observer;
	struct objects *objects = &observer->objects;
	uint64_t address = objects_number(objects, carrier, objects->thread_class, "eetop", 8);
	if (!threads_read(objects, address, &seen->vm_thread))
		return false;
	threads_read_object(objects, &seen->vm_thread, "", &seen->object);
	if (observer_walk_if_still(observer, &seen->vm_thread, WALK_MONITORS))
		return true;
	const struct task *task = watcher->may_stop ? task_of(observer, address) : NULL;
	if (task)
		observer_look(observer, task, WALK_MONITORS, true, seen);
	return task;
}

static void look_mounted(const struct virtual_watcher *watcher, uint64_t thread,
			 const struct pose *pose, struct virtual_sighting *sighting)
{
	struct observer *observer = watcher->observer;
	const struct objects *objects = &observer->objects;
	struct walk *walk = &observer->stacks->walk;
	struct sighting seen = {0};
	sighting->state = STATE_RUNNABLE;
	if (!walk_carrier(watcher, pose->carrier, &seen) || !walk->mounted_count ||
	    objects_identity(objects, seen.vm_thread.virtual_object) !=
		    objects_identity(objects, thread)) {
		walk->end = WALK_BROKEN;
		return;
	}
	walk->count = walk->mounted_count;
	while (walk->monitor_count && walk->monitors[walk->monitor_count - 1].depth >= walk->count)
		walk->monitor_count--;
	for (size_t i = 0; i < walk->monitor_count; i++)
		walk->monitors[i].reference = held_object(objects, &walk->monitors[i]);
	walk->end = WALK_WHOLE;
	if (walk->mounted_truncated)
		add_frozen(observer, pose);

	if (seen.object.status)
		sighting->state = drafting_state(seen.object.status);
	uint64_t owner;
	sighting->monitor = threads_awaited_object(objects, &seen.vm_thread, &owner);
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

void virtual_thread_look(struct virtual_watcher *watcher, uint64_t thread,
			 struct virtual_sighting *sighting)
{
	struct observer *observer = watcher->observer;
	struct walk *walk = &observer->stacks->walk;
	uint64_t java_id = threads_java_id(&observer->objects, thread);
	struct pose before, after = read_pose(watcher, thread);
	for (int looks = 0; looks < LOOKS_MAX; looks++) {
		before = after;
		*sighting = (struct virtual_sighting){java_id, state_of(watcher, before.state),
						      before.blocker, 0, before.waiter};
		walk->count = walk->monitor_count = 0;
		if (sighting->state == STATE_TERMINATED)
			return;
		if (before.is_mounted)
			look_mounted(watcher, thread, &before, sighting);
		else
			look_unmounted(observer, thread, &before, sighting);
		memory_renew(&observer->target->memory);
		after = read_pose(watcher, thread);
		if (walk->end != WALK_BROKEN && memcmp(&before, &after, sizeof after) == 0) {
			walk->mounted_count = 0;
			keep_own_frames(observer->stacks->model, walk);
			return;
		}
	}
	*sighting = (struct virtual_sighting){java_id, state_of(watcher, after.state), 0, 0, 0};
	walk->count = walk->monitor_count = walk->mounted_count = 0;
	walk->end = WALK_BROKEN;
}

static bool append_name(const struct virtual_watcher *watcher, uint64_t thread, struct buffer *name)
{
	struct objects *objects = &watcher->observer->objects;
	return objects_append_text(
		objects, objects_reference(objects, thread, watcher->class, "name"), name);
}

/* Read twice, lest a collector has moved it and some other text has come to lie there. */
bool virtual_thread_name(struct virtual_watcher *watcher, uint64_t thread, uint64_t java_id,
			 struct buffer *name)
{
	struct objects *objects = &watcher->observer->objects;
	AUTO_BUFFER struct buffer again = {0};
	if (!append_name(watcher, thread, name))
		return false;
	if (name->length) {
		memory_renew(objects->vm->memory);
		if (!append_name(watcher, thread, &again))
			return false;
	}
	return strcmp(buffer_text(name), buffer_text(&again)) == 0 &&
	       objects_class(objects, thread) == watcher->class &&
	       threads_java_id(objects, thread) == java_id;
}

bool virtual_thread_look_at_wait(struct virtual_watcher *watcher, uint64_t java_thread,
				 struct virtual_sighting *sighting)
{
	struct objects *objects = &watcher->observer->objects;
	struct vm_thread thread;
	if (!threads_read(objects, java_thread, &thread))
		return false;
	uint64_t owner, object = thread.virtual_object ? thread.virtual_object : thread.object;
	*sighting = (struct virtual_sighting){
		.java_id = threads_java_id(objects, object),
		.blocker = objects_reference(objects, object, objects->thread_class, "parkBlocker"),
		.monitor = threads_awaited_object(objects, &thread, &owner)};
	return sighting->blocker || sighting->monitor;
}
