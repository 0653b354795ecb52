#include "formats/threaddump/lock_holders.h"

#include <string.h>

#include "core/text.h"

struct held_lock {
	uint64_t java_id; /* these two are the key */
	uint64_t object;
	struct dump_lock lock;
	uint32_t next; /* of the same holder */
	bool listed;
};

struct holder {
	uint64_t java_id;
	uint32_t first_held;
};

void lock_holders_init(struct lock_holders *holders)
{
	holders->held_locks = table_of(sizeof(struct held_lock), offsetof(struct held_lock, lock),
				       DUMP_THREADS_MAX_ROWS);
	holders->threads = table_of(sizeof(struct holder), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS);
}

void lock_holders_deinit(struct lock_holders *holders)
{
	table_deinit(&holders->held_locks);
	table_deinit(&holders->threads);
}

/* ThreadInfo says "waiting on" of a parked thread, and Actuator "waiting to lock". */
static enum dump_lock_kind kind_of_wait(const struct model *model, const struct dump_thread *thread,
					enum dump_lock_kind stated)
{
	const struct frame *top = model_frame(model, model_stack(model, thread->stack)->frame);
	const char *method = model_text(model, top->name);
	bool blocked = thread->state == STATE_BLOCKED;
	if (strcmp(model_text(model, top->class_name), "java.lang.Object") == 0 &&
	    text_starts_with(method, "wait"))
		return blocked ? LOCK_REENTERING : LOCK_WAITING_ON;
	if (blocked)
		return LOCK_ENTERING;
	return text_starts_with(method, "park") ? LOCK_PARKED_ON : stated;
}

static struct dump_lock *find_wait(struct model *model, const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		struct dump_lock *lock = table_row(&model->dumps.locks, thread->first_lock + i);
		if (lock->kind == LOCK_ENTERING || lock->kind == LOCK_WAITING_ON ||
		    lock->kind == LOCK_PARKED_ON)
			return lock;
	}
	return NULL;
}

void lock_holders_record(struct lock_holders *holders, uint64_t java_id,
			 const struct dump_lock *awaited)
{
	struct held_lock held = {.java_id = java_id, .object = awaited->object, .lock = *awaited};
	held.lock.kind = awaited->kind == LOCK_PARKED_ON ? LOCK_SYNCHRONIZER : LOCK_HELD;
	struct table *threads = &holders->threads;
	struct holder *holder =
		table_row(threads, table_intern(threads, &(struct holder){java_id, TABLE_NONE}));
	if (!holder || table_find(&holders->held_locks, &held) != TABLE_NONE)
		return;
	held.next = holder->first_held;
	holder->first_held = table_intern(&holders->held_locks, &held);
}

const struct dump_lock *lock_holders_classify_wait(struct model *model, struct dump_thread *thread)
{
	model_describe_dump_thread(model, thread);
	struct dump_lock *awaited = find_wait(model, thread);
	if (awaited)
		awaited->kind = (uint8_t)kind_of_wait(model, thread, awaited->kind);
	return awaited;
}

void lock_holders_finish_thread(struct lock_holders *holders, struct model *model,
				struct dump_thread *thread, uint64_t owner_java_id)
{
	const struct dump_lock *awaited = thread ? lock_holders_classify_wait(model, thread) : NULL;
	if (awaited && owner_java_id && awaited->object)
		lock_holders_record(holders, owner_java_id, awaited);
}

static void mark_listed(struct lock_holders *holders, const struct model *model,
			const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		struct held_lock key = {.java_id = thread->java_id, .object = lock->object};
		struct held_lock *held =
			table_row(&holders->held_locks, table_find(&holders->held_locks, &key));
		if (held && (lock->kind == LOCK_HELD || lock->kind == LOCK_SYNCHRONIZER))
			held->listed = true;
	}
}

/*
 * Only the last range in the lock table can grow, so the thread's locks are first copied to the
 * end.
 */
void lock_holders_add_lock(struct model *model, struct dump_thread *thread,
			   const struct dump_lock *lock)
{
	const struct dump_thread before = *thread;
	if (before.first_lock + before.lock_count != model->dumps.locks.count) {
		thread->first_lock = model->dumps.locks.count;
		thread->lock_count = 0;
		for (uint32_t i = 0; i < before.lock_count; i++) {
			struct dump_lock copy = *model_dump_lock(model, &before, i);
			model_add_dump_lock(model, thread, &copy);
		}
	}
	model_add_dump_lock(model, thread, lock);
}

/* A monitor whose frame is unknown is printed at the base frame, so it is stored there too. */
static uint32_t depth_of_base(const struct model *model, stack_id stack)
{
	uint32_t depth = 0;
	while ((stack = model_stack(model, stack)->parent))
		depth++;
	return depth;
}

static void add_unlisted_locks(struct lock_holders *holders, struct model *model,
			       struct dump_thread *thread, uint32_t first_held)
{
	uint32_t base = depth_of_base(model, thread->stack);
	for (struct held_lock *held = table_row(&holders->held_locks, first_held); held;
	     held = table_row(&holders->held_locks, held->next)) {
		if (held->listed)
			continue;
		held->lock.depth = held->lock.kind == LOCK_HELD ? base : 0;
		lock_holders_add_lock(model, thread, &held->lock);
	}
}

void lock_holders_apply(struct lock_holders *holders, struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; dump && holders->held_locks.count && i < dump->thread_count; i++) {
		struct dump_thread *thread =
			table_row(&model->dumps.threads, dump->first_thread + i);
		struct holder *holder = table_row(&holders->threads,
						  table_find(&holders->threads, &thread->java_id));
		if (!holder || holder->first_held == TABLE_NONE)
			continue;
		mark_listed(holders, model, thread);
		add_unlisted_locks(holders, model, thread, holder->first_held);
		holder->first_held = TABLE_NONE;
	}
}
