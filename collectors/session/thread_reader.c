#include "collectors/session/thread_reader.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "helper/ptrace_snapshot.h"

#define ATTEMPTS_MAX 3
#define TRACER_FAILURES_MAX 3

int thread_reader_open(struct thread_reader *reader, struct target *target,
		       struct stack_reader *stacks, const struct error *why_no_memory,
		       struct error *err)
{
	if (reader->is_open)
		return 0;
	if (why_no_memory->code) {
		*err = *why_no_memory;
		return -1;
	}
	if (!stack_reader_can_walk(stacks))
		return stack_reader_explain(stacks, err);

	*reader = (struct thread_reader){
		.target = target,
		.stacks = stacks,
		.is_open = true,
		.file = memfd_create("jdiag-stack", MFD_CLOEXEC),
		.stack = malloc(PTRACE_SNAPSHOT_MAX_STACK_BYTES),
	};
	objects_init(&reader->objects, &stacks->vm);
	safepoint_probe_init(&reader->safepoint, &target->libraries, &stacks->vm);
	if (reader->stack)
		return 0;
	thread_reader_deinit(reader);
	return error_no_memory(err);
}

void thread_reader_deinit(struct thread_reader *reader)
{
	if (!reader->is_open)
		return;
	helper_stop(&reader->tracer);
	fd_close(&reader->file);
	free(reader->stack);
	table_deinit(&reader->java_threads);
	objects_deinit(&reader->objects);
	reader->is_open = false;
}

void thread_reader_refresh(struct thread_reader *reader)
{
	stack_reader_refresh(reader->stacks);
	vm_threads_list(&reader->stacks->vm, &reader->java_threads);
}

enum safepoint_state thread_reader_safepoint_state(const struct thread_reader *reader)
{
	return reader->is_open ? safepoint_read(&reader->safepoint, &reader->objects)
			       : SAFEPOINT_UNKNOWN;
}

bool thread_reader_is_between_safepoints(const struct thread_reader *reader)
{
	return thread_reader_safepoint_state(reader) == SAFEPOINT_NONE;
}

enum tristate thread_reader_safepoint_pending(const struct thread_reader *reader)
{
	enum safepoint_state state = thread_reader_safepoint_state(reader);
	if (state == SAFEPOINT_UNKNOWN)
		return TRISTATE_UNKNOWN;
	return state == SAFEPOINT_PENDING ? TRISTATE_YES : TRISTATE_NO;
}

/* While a thread is outside Java code, its Java frames stay as they are. */
static bool copy_from_anchor(struct thread_reader *reader, const struct vm_thread *thread,
			     struct snapshot *snapshot)
{
	return vm_thread_copy_stack(&reader->objects, thread, reader->stack,
				    PTRACE_SNAPSHOT_MAX_STACK_BYTES, snapshot);
}

bool thread_reader_walk_from_anchor(struct thread_reader *reader, const struct vm_thread *thread,
				    unsigned walk_options)
{
	struct snapshot snapshot;
	if (thread->state == VM_STATE_IN_JAVA || !copy_from_anchor(reader, thread, &snapshot))
		return false;
	stack_reader_walk(reader->stacks, &snapshot, walk_options);
	explicit_bzero(reader->stack, snapshot.stack_bytes);
	return reader->stacks->walk.end != WALK_BROKEN;
}

static bool ask_tracer(struct thread_reader *reader, const struct task *task,
		       struct ptrace_snapshot *request)
{
	struct target *target = reader->target;
	struct error ignored;
	if (!reader->tracer.pid &&
	    (reader->tracer_failures++ >= TRACER_FAILURES_MAX ||
	     helper_start_tracer(&reader->tracer, target->pid, target->proc_fd, &ignored) < 0))
		return false;
	if (pwrite(reader->file, request, sizeof *request, 0) != sizeof *request)
		return false;
	if (helper_call_with_fd(&reader->tracer, HELPER_SNAPSHOT_THREAD, NULL, (int)task->host_tid,
				reader->file) < 0) {
		/* A tracer that gave up on a thread without a core may still be attached to it. */
		reader->has_timed_out |= errno == ETIMEDOUT;
		reader->was_refused |=
			(errno == EPERM && !reader->has_timed_out) || errno == EACCES;
		return false;
	}
	return pread(reader->file, request, sizeof *request, 0) == sizeof *request;
}

static bool copy_through_tracer(struct thread_reader *reader, const struct task *task,
				bool may_stop, struct thread_snapshot *result,
				struct snapshot *snapshot)
{
	const struct layout *layout = &reader->stacks->vm.layout;
	const struct vm_thread *thread = &result->vm_thread;
	uint64_t anchor = thread->address + layout->thread_anchor;
	struct ptrace_snapshot request = {.may_stop = may_stop};
	if (result->is_java) {
		request.stack_base = thread->stack_base;
		request.anchor_at =
			(struct frame_regs){anchor + layout->anchor_pc, anchor + layout->anchor_sp,
					    anchor + layout->anchor_fp};
		request.needs_all_registers = thread->state == VM_STATE_IN_JAVA;
	}
	if (!ask_tracer(reader, task, &request))
		return false;

	*snapshot = request.snapshot;
	ssize_t count =
		pread(reader->file, reader->stack,
		      MIN(snapshot->stack_bytes, PTRACE_SNAPSHOT_MAX_STACK_BYTES), sizeof request);
	snapshot->stack = reader->stack;
	snapshot->stack_bytes = count < 0 ? 0 : (size_t)count;
	result->is_running = !request.was_asleep;
	reader->longest_stop_ns = MAX(reader->longest_stop_ns, request.stopped_for_ns);
	return true;
}

static bool take_snapshot(struct thread_reader *reader, const struct task *task, bool skips_native,
			  struct thread_snapshot *result, struct snapshot *snapshot)
{
	const struct vm_thread *thread = &result->vm_thread;
	bool has_anchor = result->is_java && thread->anchor.sp;
	result->is_running = !result->is_java || thread->state != VM_STATE_BLOCKED;
	if (has_anchor && thread->state == VM_STATE_BLOCKED)
		return copy_from_anchor(reader, thread, snapshot);

	/* Stopping a thread that is entering epoll_wait would make that call fail with EINTR. */
	bool may_stop = !(skips_native && has_anchor && thread->state == VM_STATE_IN_NATIVE);
	return copy_through_tracer(reader, task, may_stop, result, snapshot) ||
	       (has_anchor && copy_from_anchor(reader, thread, snapshot));
}

void thread_reader_read(struct thread_reader *reader, const struct task *task,
			unsigned walk_options, bool skips_native, struct thread_snapshot *result)
{
	const struct listed_thread *listed =
		table_row(&reader->java_threads, table_find(&reader->java_threads, &task->tid));
	for (int attempts = 0; attempts < ATTEMPTS_MAX; attempts++) {
		*result = (struct thread_snapshot){0};
		result->is_java = listed && vm_thread_read(&reader->objects, listed->address,
							   &result->vm_thread);
		if (result->is_java)
			vm_thread_read_object(&reader->objects, &result->vm_thread, task->name,
					      &result->object);

		struct snapshot snapshot = {0};
		if (!take_snapshot(reader, task, skips_native, result, &snapshot))
			snapshot = (struct snapshot){.stack = reader->stack, .stack_bytes = 0};
		result->top = snapshot.top;
		stack_reader_walk(reader->stacks, &snapshot, walk_options);
		explicit_bzero(reader->stack, snapshot.stack_bytes);
		if (reader->stacks->walk.end != WALK_BROKEN || !result->is_java)
			return;
	}
}
