/*
 * Finds deadlocks in a thread dump. A thread waits for one lock at most, so it has at most one edge
 * in the wait-for graph.
 */
#include "core/cycles.h"
#include "core/model/model.h"

struct lock_holder {
	uint64_t object;
	uint32_t thread;
};

/*
 * Indexes only the threads that wait for a lock, because no other thread can be in a cycle. This
 * also excludes a thread in Object.wait, whose dump may not say which monitor it has released.
 */
static void index_lock_holders(const struct model *model, const struct dump *dump,
			       struct table *by_object)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		const struct dump_lock *awaited = model_awaited_lock(model, thread);
		for (uint32_t k = 0; awaited && k < thread->lock_count; k++) {
			const struct dump_lock *lock = model_dump_lock(model, thread, k);
			if (lock->kind == LOCK_SYNCHRONIZER ||
			    (lock->kind == LOCK_HELD && lock->object != awaited->object))
				table_intern(by_object, &(struct lock_holder){lock->object, i});
		}
	}
}

static void report_cycle(struct model *model, struct dump *dump, const uint32_t *holders,
			 uint32_t first)
{
	struct dump_wait wait = {.deadlock = dump->deadlock_count, .waiter = first};
	do {
		const struct dump_lock *lock =
			model_awaited_lock(model, model_dump_thread(model, dump, wait.waiter));
		wait.kind = lock->kind == LOCK_PARKED_ON ? WAIT_SYNCHRONIZER : WAIT_MONITOR;
		wait.object = lock->object;
		wait.class_name = lock->is_class
					  ? model_intern(model, STRING_CLASS, "java.lang.Class")
					  : lock->class_name;
		wait.holder = holders[wait.waiter];
		model_add_dump_wait(model, dump, &wait);
		wait.waiter = wait.holder;
	} while (wait.waiter != first);
}

int model_find_deadlocks(struct model *model, struct dump *dump, struct error *err)
{
	if (!dump || !dump->thread_count)
		return 0;
	AUTO_TABLE struct table by_object =
		table_of(sizeof(struct lock_holder), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS);
	index_lock_holders(model, dump, &by_object);
	AUTO_FREE uint32_t *holders = calloc(dump->thread_count, sizeof *holders);
	AUTO_FREE uint32_t *ends = calloc(dump->thread_count, sizeof *ends);
	if (!holders || !ends || by_object.overflow)
		return error_no_memory(err);

	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_lock *lock =
			model_awaited_lock(model, model_dump_thread(model, dump, i));
		const struct lock_holder *holder =
			lock ? table_row(&by_object, table_find(&by_object, &lock->object)) : NULL;
		holders[i] = holder ? holder->thread : TABLE_NONE;
	}
	/* Removes the edges that are already in the report, so that no cycle is reported twice. */
	for (uint32_t i = 0; i < dump->wait_count; i++)
		holders[model_dump_wait(model, dump, i)->waiter] = TABLE_NONE;
	cycles_find(holders, dump->thread_count, ends);
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		if (holders[ends[i]] != TABLE_NONE) {
			report_cycle(model, dump, holders, ends[i]);
			holders[ends[i]] = TABLE_NONE;
		}
	}
	return 0;
}
