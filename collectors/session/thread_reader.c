#include "collectors/session/thread_reader.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "helper/ptrace_snapshot.h"

#define LOOKS_MAX 3
#define TRACER_FAILURES_MAX 3

int observer_open(struct observer *observer, struct target *target, struct stack_reader *stacks,
		  const struct error *memory_obstacle, struct error *err)
{
	if (observer->is_open)
		return 0;
	if (memory_obstacle->code) {
		*err = *memory_obstacle;
		return -1;
	}
	if (!stack_reader_can_walk(stacks))
		return stack_reader_explain(stacks, err);

	*observer = (struct observer){
		.target = target,
		.stacks = stacks,
		.is_open = true,
		.file = memfd_create("jdiag-stack", MFD_CLOEXEC),
		.stack = malloc(PEEK_MAX_STACK_BYTES),
	};
	objects_init(&observer->objects, &stacks->vm);
	safepoint_probe_init(&observer->safepoint, &target->libraries, &stacks->vm);
	if (observer->stack)
		return 0;
	observer_deinit(observer);
	return error_no_memory(err);
}

void observer_deinit(struct observer *observer)
{
	if (!observer->is_open)
		return;
	envoy_stop(&observer->tracer);
	fd_close(&observer->file);
	free(observer->stack);
	table_deinit(&observer->java_threads);
	objects_deinit(&observer->objects);
	observer->is_open = false;
}

void observer_refresh(struct observer *observer)
{
	stack_reader_refresh(observer->stacks);
	threads_list(&observer->stacks->vm, &observer->java_threads);
}

enum safepoint_state observer_safepoint_state(const struct observer *observer)
{
	return observer->is_open ? safepoint_read(&observer->safepoint, &observer->objects)
				 : SAFEPOINT_UNKNOWN;
}

bool observer_is_between_safepoints(const struct observer *observer)
{
	return observer_safepoint_state(observer) == SAFEPOINT_NONE;
}

enum tristate observer_safepoint_pending(const struct observer *observer)
{
	enum safepoint_state state = observer_safepoint_state(observer);
	if (state == SAFEPOINT_UNKNOWN)
		return TRISTATE_UNKNOWN;
	return state == SAFEPOINT_PENDING ? TRISTATE_YES : TRISTATE_NO;
}

/* While a thread is outside Java code, its Java frames stay as they are. */
static bool copy_from_anchor(struct observer *observer, const struct vm_thread *thread,
			     struct snapshot *snapshot)
{
	return threads_copy_stack(&observer->objects, thread, observer->stack, PEEK_MAX_STACK_BYTES,
				  snapshot);
}

bool observer_walk_if_still(struct observer *observer, const struct vm_thread *thread,
			    unsigned walk_options)
{
	struct snapshot snapshot;
	if (thread->state == VM_STATE_IN_JAVA || !copy_from_anchor(observer, thread, &snapshot))
		return false;
	stack_reader_walk(observer->stacks, &snapshot, walk_options);
	explicit_bzero(observer->stack, snapshot.stack_bytes);
	return observer->stacks->walk.end != WALK_BROKEN;
}

static bool ask_tracer(struct observer *observer, const struct task *task, struct peek *peek)
{
	struct target *target = observer->target;
	struct error ignored;
	if (!observer->tracer.pid &&
	    (observer->tracer_failures++ >= TRACER_FAILURES_MAX ||
	     envoy_start_tracer(&observer->tracer, target->pid, target->proc_fd, &ignored) < 0))
		return false;
	if (pwrite(observer->file, peek, sizeof *peek, 0) != sizeof *peek)
		return false;
	if (envoy_hand(&observer->tracer, ENVOY_PEEK, NULL, (int)task->host_tid, observer->file) <
	    0) {
		observer->was_refused |= errno == EPERM || errno == EACCES;
		return false;
	}
	return pread(observer->file, peek, sizeof *peek, 0) == sizeof *peek;
}

static bool copy_through_tracer(struct observer *observer, const struct task *task, bool may_stop,
				struct sighting *sighting, struct snapshot *snapshot)
{
	const struct layout *layout = &observer->stacks->vm.layout;
	const struct vm_thread *thread = &sighting->vm_thread;
	uint64_t anchor = thread->address + layout->thread_anchor;
	struct peek peek = {.may_stop = may_stop};
	if (sighting->is_java) {
		peek.stack_base = thread->stack_base;
		peek.anchor_at =
			(struct position){anchor + layout->anchor_pc, anchor + layout->anchor_sp,
					  anchor + layout->anchor_fp};
		peek.needs_all_registers = thread->state == VM_STATE_IN_JAVA;
	}
	if (!ask_tracer(observer, task, &peek))
		return false;

	*snapshot = peek.snapshot;
	ssize_t count = pread(observer->file, observer->stack,
			      MIN(snapshot->stack_bytes, PEEK_MAX_STACK_BYTES), sizeof peek);
	snapshot->stack = observer->stack;
	snapshot->stack_bytes = count < 0 ? 0 : (size_t)count;
	sighting->is_running = !peek.was_asleep;
	observer->longest_hold_ns = MAX(observer->longest_hold_ns, peek.held_ns);
	return true;
}

static bool take_snapshot(struct observer *observer, const struct task *task, bool gently,
			  struct sighting *sighting, struct snapshot *snapshot)
{
	const struct vm_thread *thread = &sighting->vm_thread;
	bool has_anchor = sighting->is_java && thread->anchor.sp;
	sighting->is_running = !sighting->is_java || thread->state != VM_STATE_BLOCKED;
	if (has_anchor && thread->state == VM_STATE_BLOCKED)
		return copy_from_anchor(observer, thread, snapshot);

	/*
	 * Stopping a thread that is just entering epoll_wait would make that call fail with EINTR.
	 */
	bool may_stop = !(gently && has_anchor && thread->state == VM_STATE_IN_NATIVE);
	return copy_through_tracer(observer, task, may_stop, sighting, snapshot) ||
	       (has_anchor && copy_from_anchor(observer, thread, snapshot));
}

void observer_look(struct observer *observer, const struct task *task, unsigned walk_options,
		   bool gently, struct sighting *sighting)
{
	const struct listed_thread *listed =
		table_row(&observer->java_threads, table_find(&observer->java_threads, &task->tid));
	for (int looks = 0; looks < LOOKS_MAX; looks++) {
		*sighting = (struct sighting){0};
		sighting->is_java = listed && threads_read(&observer->objects, listed->address,
							   &sighting->vm_thread);
		if (sighting->is_java)
			threads_read_object(&observer->objects, &sighting->vm_thread, task->name,
					    &sighting->object);

		struct snapshot snapshot = {0};
		if (!take_snapshot(observer, task, gently, sighting, &snapshot))
			snapshot = (struct snapshot){.stack = observer->stack, .stack_bytes = 0};
		stack_reader_walk(observer->stacks, &snapshot, walk_options);
		explicit_bzero(observer->stack, snapshot.stack_bytes);
		if (observer->stacks->walk.end != WALK_BROKEN || !sighting->is_java)
			return;
	}
}
