#include "collectors/vthreads/deadlock_recheck.h"

#define TOGETHER_MAX 16

struct suspect {
	uint64_t java_id;
	struct dump_wait wait;
	bool is_checked;
	uint64_t object, heap_age; /* where a virtual thread was found again, and when */
};

static const struct dump_thread *thread_at(const struct suspects *suspects, uint32_t index)
{
	struct model *model = suspects->ties->model;
	return model_dump_thread(model, model_last_dump(model), index);
}

static struct suspect *suspect_of(const struct suspects *suspects, uint64_t java_id)
{
	return table_row(&suspects->rows, table_find(&suspects->rows, &java_id));
}

static bool is_virtual(const struct suspects *suspects, const struct suspect *suspect)
{
	return thread_at(suspects, suspect->wait.waiter)->flags & DUMP_THREAD_VIRTUAL;
}

int suspects_init(struct suspects *suspects, const struct ties *ties, struct error *err)
{
	struct model *model = ties->model;
	struct dump *dump = model_last_dump(model);
	const struct dump before = *dump;
	*suspects = (struct suspects){
		ties, table_of(sizeof(struct suspect), sizeof(uint64_t), DUMP_WAITS_MAX_ROWS), 0};
	if (model_find_deadlocks(model, dump, err) < 0)
		return -1;
	for (uint32_t i = before.wait_count; i < dump->wait_count; i++) {
		const struct dump_wait *wait = model_dump_wait(model, dump, i);
		table_intern(
			&suspects->rows,
			&(struct suspect){.java_id = thread_at(suspects, wait->waiter)->java_id,
					  .wait = *wait});
	}
	suspects->left = suspects->rows.count;
	model_rewind_dump(model, dump, &before);
	return 0;
}

void suspects_deinit(struct suspects *suspects)
{
	table_deinit(&suspects->rows);
}

/* One that has moved still shows as waiting, but no longer for which object. */
static void judge(struct suspects *suspects, struct suspect *suspect, bool has_moved)
{
	struct model *model = suspects->ties->model;
	const struct dump_thread *thread = thread_at(suspects, suspect->wait.waiter);
	const struct dump_lock *awaited = model_awaited_lock(model, thread);
	for (uint32_t i = 0; has_moved && i < thread->lock_count; i++) {
		struct dump_lock *lock = table_row(&model->dumps.locks, thread->first_lock + i);
		if (lock == awaited)
			lock->object = 0;
	}
	suspects->left -= !suspect->is_checked;
	suspect->is_checked = true;
}

static bool check(struct suspects *suspects, const struct containers *containers,
		  struct suspect *suspect)
{
	struct virtual_watcher *watcher = suspects->ties->watcher;
	const struct dump_thread *thread = thread_at(suspects, suspect->wait.waiter);
	struct virtual_sighting seen;
	bool is_still;
	if (is_virtual(suspects, suspect)) {
		virtual_thread_look(watcher, suspect->object, &seen);
		is_still =
			stack_reader_stack(watcher->observer->stacks, "not read") == thread->stack;

		/* A concurrent collector may have moved it since it was found. */
		if (suspect->is_checked && (seen.java_id != suspect->java_id ||
					    watcher->observer->stacks->walk.end == WALK_BROKEN))
			return true;
	} else {
		is_still = virtual_thread_look_at_wait(watcher, thread->address, &seen);
	}
	is_still = is_still && ties_is_same_wait(suspects->ties, &suspect->wait, &seen);
	if (!containers_are_fresh(containers))
		return false;
	judge(suspects, suspect, !is_still);
	return true;
}

bool suspects_check_virtual(struct suspects *suspects, const struct containers *containers,
			    uint64_t thread)
{
	struct suspect *first = suspect_of(suspects, threads_java_id(containers->objects, thread));
	if (!first || first->is_checked)
		return true;
	first->object = thread;
	first->heap_age = containers->heap_age;

	struct suspect *at = first;
	for (int i = 0; at && i < TOGETHER_MAX && (!i || at != first); i++) {
		bool is_at_hand = !is_virtual(suspects, at) ||
				  (at->object && at->heap_age == containers->heap_age);
		if (is_at_hand && !check(suspects, containers, at))
			return false;
		at = suspect_of(suspects, thread_at(suspects, at->wait.holder)->java_id);
	}
	return true;
}

bool suspects_check_platform(struct suspects *suspects, const struct containers *containers)
{
	struct suspect *suspect;
	for (uint32_t i = 0; (suspect = table_row(&suspects->rows, i)); i++)
		if (!is_virtual(suspects, suspect) && !check(suspects, containers, suspect))
			return false;
	return true;
}

int suspects_report(struct suspects *suspects, struct error *err)
{
	struct model *model = suspects->ties->model;
	struct suspect *suspect;
	for (uint32_t i = 0; (suspect = table_row(&suspects->rows, i)); i++)
		judge(suspects, suspect, !suspect->is_checked);
	return model_find_deadlocks(model, model_last_dump(model), err);
}
