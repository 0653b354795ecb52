#include "collectors/vthreads/deadlock_recheck.h"

#define TOGETHER_MAX 16

struct cycle_wait {
	uint64_t java_id;
	struct dump_wait wait;
	bool is_checked;
	uint64_t object, gc_epoch; /* where a virtual thread was found again, and when */
};

static const struct dump_thread *thread_at(const struct deadlock_recheck *recheck, uint32_t index)
{
	struct model *model = recheck->locks->model;
	return model_dump_thread(model, model_last_dump(model), index);
}

static struct cycle_wait *cycle_wait_of(const struct deadlock_recheck *recheck, uint64_t java_id)
{
	return table_row(&recheck->rows, table_find(&recheck->rows, &java_id));
}

static bool is_virtual(const struct deadlock_recheck *recheck, const struct cycle_wait *cycle_wait)
{
	return thread_at(recheck, cycle_wait->wait.waiter)->flags & DUMP_THREAD_VIRTUAL;
}

int deadlock_recheck_init(struct deadlock_recheck *recheck, const struct vthread_locks *locks,
			  struct error *err)
{
	struct model *model = locks->model;
	struct dump *dump = model_last_dump(model);
	const struct dump before = *dump;
	*recheck = (struct deadlock_recheck){
		locks, table_of(sizeof(struct cycle_wait), sizeof(uint64_t), DUMP_WAITS_MAX_ROWS),
		0};
	if (model_find_deadlocks(model, dump, err) < 0)
		return -1;
	for (uint32_t i = before.wait_count; i < dump->wait_count; i++) {
		const struct dump_wait *wait = model_dump_wait(model, dump, i);
		table_intern(
			&recheck->rows,
			&(struct cycle_wait){.java_id = thread_at(recheck, wait->waiter)->java_id,
					     .wait = *wait});
	}
	recheck->left = recheck->rows.count;
	model_rewind_dump(model, dump, &before);
	return 0;
}

void deadlock_recheck_deinit(struct deadlock_recheck *recheck)
{
	table_deinit(&recheck->rows);
}

/* A thread whose wait has changed still shows as waiting, but not for which object. */
static void mark_checked(struct deadlock_recheck *recheck, struct cycle_wait *cycle_wait,
			 bool has_changed)
{
	struct model *model = recheck->locks->model;
	const struct dump_thread *thread = thread_at(recheck, cycle_wait->wait.waiter);
	const struct dump_lock *awaited = model_awaited_lock(model, thread);
	for (uint32_t i = 0; has_changed && i < thread->lock_count; i++) {
		struct dump_lock *lock = table_row(&model->dumps.locks, thread->first_lock + i);
		if (lock == awaited)
			lock->object = 0;
	}
	recheck->left -= !cycle_wait->is_checked;
	cycle_wait->is_checked = true;
}

static bool check(struct deadlock_recheck *recheck, const struct thread_containers *containers,
		  struct cycle_wait *cycle_wait)
{
	struct vthread_reader *vthreads = recheck->locks->vthreads;
	const struct dump_thread *thread = thread_at(recheck, cycle_wait->wait.waiter);
	struct vthread_snapshot seen;
	bool is_unchanged;
	if (is_virtual(recheck, cycle_wait)) {
		vthread_read(vthreads, cycle_wait->object, &seen);
		is_unchanged = stack_reader_dump_stack(vthreads->reader->stacks, "not read") ==
			       thread->stack;

		/* A concurrent collector may have moved it since it was found. */
		if (cycle_wait->is_checked && (seen.java_id != cycle_wait->java_id ||
					       vthreads->reader->stacks->walk.end == WALK_BROKEN))
			return true;
	} else {
		is_unchanged = vthread_read_wait(vthreads, thread->address, &seen);
	}
	is_unchanged = is_unchanged &&
		       vthread_locks_is_same_wait(recheck->locks, &cycle_wait->wait, &seen);
	if (!thread_containers_addresses_valid(containers))
		return false;
	mark_checked(recheck, cycle_wait, !is_unchanged);
	return true;
}

bool deadlock_recheck_check_virtual(struct deadlock_recheck *recheck,
				    const struct thread_containers *containers, uint64_t thread)
{
	struct cycle_wait *first =
		cycle_wait_of(recheck, thread_object_java_id(containers->objects, thread));
	if (!first || first->is_checked)
		return true;
	first->object = thread;
	first->gc_epoch = containers->gc_epoch;

	struct cycle_wait *at = first;
	for (int i = 0; at && i < TOGETHER_MAX && (!i || at != first); i++) {
		bool is_located = !is_virtual(recheck, at) ||
				  (at->object && at->gc_epoch == containers->gc_epoch);
		if (is_located && !check(recheck, containers, at))
			return false;
		at = cycle_wait_of(recheck, thread_at(recheck, at->wait.holder)->java_id);
	}
	return true;
}

bool deadlock_recheck_check_platform(struct deadlock_recheck *recheck,
				     const struct thread_containers *containers)
{
	struct cycle_wait *cycle_wait;
	for (uint32_t i = 0; (cycle_wait = table_row(&recheck->rows, i)); i++)
		if (!is_virtual(recheck, cycle_wait) && !check(recheck, containers, cycle_wait))
			return false;
	return true;
}

int deadlock_recheck_report(struct deadlock_recheck *recheck, struct error *err)
{
	struct model *model = recheck->locks->model;
	struct cycle_wait *cycle_wait;
	for (uint32_t i = 0; (cycle_wait = table_row(&recheck->rows, i)); i++)
		mark_checked(recheck, cycle_wait, !cycle_wait->is_checked);
	return model_find_deadlocks(model, model_last_dump(model), err);
}
