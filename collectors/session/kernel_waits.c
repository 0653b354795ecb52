#include "collectors/session/kernel_waits.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "core/clock.h"
#include "proc/kernel_symbols.h"

/* A place is read this often at once, and then again after each gap. */
#define FIRST_READINGS 4
#define PLACE_GAP_NS (2 * NS_PER_SECOND)

/* All places together are read once in each gap, or as many times at once as fit in the burst. */
#define READING_GAP_NS (20 * NS_PER_MS)
#define BURST_NS (512 * READING_GAP_NS) /* most of it is kept for new places */

/* In place of a frame that differed between two readings. */
#define VARIES UINT32_MAX

struct kernel_place {
	frame_id syscall;
	frame_id wchan;
};

struct place {
	stack_id stack; /* the key */
	struct kernel_place kernel;
	uint32_t readings;
	int64_t read_ns;
};

void kernel_waits_init(struct kernel_waits *waits, struct stack_reader *stacks,
		       struct thread_reader *reader)
{
	*waits = (struct kernel_waits){.target = stacks->target,
				       .stacks = stacks,
				       .reader = reader,
				       .model = stacks->model,
				       .places = table_of(sizeof(struct place), sizeof(stack_id),
							  KERNEL_WAITS_MAX_PLACES)};
}

void kernel_waits_deinit(struct kernel_waits *waits)
{
	table_deinit(&waits->places);
}

static frame_id syscall_frame(struct model *model, int64_t number)
{
	if (number < 0)
		return 0;
	char name[32];
	if (arch_syscall_name(number))
		snprintf(name, sizeof name, "sys_%s", arch_syscall_name(number));
	else
		snprintf(name, sizeof name, "sys_%" PRId64, number);
	return kernel_function_frame(model, name, NULL);
}

static uint32_t find_host_tid(struct tasks *tasks, uint32_t tid)
{
	if (!tasks->in_other_namespace)
		return tid;
	if (!tasks->round)
		tasks_refresh(tasks);
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		if (task && task->tid == tid)
			return task->host_tid;
	}
	return 0;
}

static bool is_at_anchor(struct kernel_waits *waits, const struct sleeping_thread *thread)
{
	struct thread_reader *reader = waits->reader;
	struct error none = {0}, ignored;
	if (!thread->anchor.sp ||
	    thread_reader_open(reader, waits->target, waits->stacks, &none, &ignored) < 0)
		return false;
	memory_cache_invalidate(&waits->target->memory);
	if (!reader->java_threads.count)
		thread_reader_refresh(reader);
	const struct listed_thread *listed =
		table_row(&reader->java_threads, table_find(&reader->java_threads, &thread->tid));
	struct vm_thread now;
	return listed && vm_thread_read(&reader->objects, listed->address, &now) &&
	       now.state == VM_STATE_IN_NATIVE && now.anchor.sp == thread->anchor.sp;
}

/*
 * Whether the thread is still where it was seen; if so, `syscall` is what it is in. Without ptrace
 * permission, the JVM's memory shows whether it is still in its native method.
 */
static bool is_unmoved(struct kernel_waits *waits, const struct sleeping_thread *thread,
		       uint32_t host_tid, int64_t *syscall)
{
	struct syscall_state state;
	int result = waits->is_syscall_hidden
			     ? -1
			     : sleep_read_syscall(waits->target->proc_fd, host_tid, &state);
	waits->is_syscall_hidden |= result < 0 && (errno == EPERM || errno == EACCES);
	if (result < 0)
		return is_at_anchor(waits, thread);
	if (!result || state.top.sp != thread->top.sp || state.top.pc != thread->top.pc)
		return false;
	*syscall = state.number;
	return true;
}

/* Fails if the thread has moved on. Even then, `place` has what `thread` already says. */
static bool read_place(struct kernel_waits *waits, const struct sleeping_thread *thread,
		       struct kernel_place *place)
{
	uint32_t host_tid = thread->host_tid ? thread->host_tid
					     : find_host_tid(&waits->target->tasks, thread->tid);
	int64_t syscall = thread->syscall;
	char wchan[WCHAN_BYTES] = "";
	bool is_there = host_tid && is_unmoved(waits, thread, host_tid, &syscall);
	if (is_there) {
		sleep_read_wchan(waits->target->proc_fd, host_tid, wchan);
		is_there = is_unmoved(waits, thread, host_tid, &syscall);
	}
	*place = (struct kernel_place){
		syscall_frame(waits->model, syscall),
		is_there && *wchan ? kernel_function_frame(waits->model, wchan, NULL) : 0};
	return is_there;
}

static size_t list_frames(struct kernel_place place, frame_id frames[2])
{
	size_t count = 0;
	if (place.wchan)
		frames[count++] = place.wchan;
	if (place.syscall)
		frames[count++] = place.syscall;
	return count;
}

size_t kernel_waits_read(struct kernel_waits *waits, const struct sleeping_thread *thread,
			 frame_id frames[2])
{
	struct kernel_place place;
	return thread->top.sp && read_place(waits, thread, &place) ? list_frames(place, frames) : 0;
}

static frame_id agree(frame_id known, frame_id seen)
{
	if (!known || !seen)
		return known ? known : seen;
	return known == seen ? known : VARIES;
}

void kernel_waits_note(struct kernel_waits *waits, const struct sleeping_thread *thread)
{
	/* Without native frames, many places can have one stack. */
	if (!thread->stack || !thread->top.sp)
		return;
	struct place *place =
		table_row(&waits->places,
			  table_intern(&waits->places, &(struct place){.stack = thread->stack}));
	if (!place)
		return;
	int64_t now_ns = clock_monotonic_ns();
	if (!place->kernel.syscall)
		place->kernel.syscall = syscall_frame(waits->model, thread->syscall);
	if ((place->readings >= FIRST_READINGS && now_ns - place->read_ns < PLACE_GAP_NS) ||
	    waits->busy_until_ns - now_ns > (place->readings ? BURST_NS / 4 : BURST_NS))
		return;
	waits->busy_until_ns = MAX(waits->busy_until_ns, now_ns) + READING_GAP_NS;
	place->read_ns = now_ns;

	struct kernel_place seen;
	place->readings += read_place(waits, thread, &seen);
	place->kernel.syscall = agree(place->kernel.syscall, seen.syscall);
	place->kernel.wchan = agree(place->kernel.wchan, seen.wchan);
}

void kernel_waits_add_frames(struct kernel_waits *waits)
{
	struct sample *sample;
	for (uint32_t i = 0; waits->places.count && (sample = table_row(&waits->model->samples, i));
	     i++) {
		const struct place *place =
			sample->profile == PROFILE_WALL && sample->state == STATE_NATIVE_WAIT
				? table_row(&waits->places,
					    table_find(&waits->places, &sample->stack))
				: NULL;
		if (!place || place->kernel.syscall == VARIES)
			continue;
		struct kernel_place kernel = place->kernel;
		kernel.wchan = kernel.wchan == VARIES ? 0 : kernel.wchan;
		frame_id frames[2];
		size_t count = list_frames(kernel, frames);
		if (count)
			sample->stack =
				model_intern_stack(waits->model, sample->stack, frames, count);
	}
}
