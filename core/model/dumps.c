#include "core/model/dumps.h"

#include "core/model/model.h"
#include "core/text.h"

void dump_tables_init(struct dump_tables *tables)
{
	tables->dumps = table_of(sizeof(struct dump), 0, DUMPS_MAX_ROWS);
	tables->threads = table_of(sizeof(struct dump_thread), 0, DUMP_THREADS_MAX_ROWS);
	tables->locks = table_of(sizeof(struct dump_lock), 0, DUMP_LOCKS_MAX_ROWS);
	tables->waits = table_of(sizeof(struct dump_wait), 0, DUMP_WAITS_MAX_ROWS);
}

void dump_tables_deinit(struct dump_tables *tables)
{
	table_deinit(&tables->dumps);
	table_deinit(&tables->threads);
	table_deinit(&tables->locks);
	table_deinit(&tables->waits);
}

uint64_t dump_tables_overflow(const struct dump_tables *tables)
{
	return tables->dumps.overflow + tables->threads.overflow + tables->locks.overflow +
	       tables->waits.overflow;
}

uint32_t model_dump_count(const struct model *model)
{
	return model->dumps.dumps.count;
}

const struct dump *model_dump(const struct model *model, uint32_t index)
{
	return table_row(&model->dumps.dumps, index);
}

const struct dump_thread *model_dump_thread(const struct model *model, const struct dump *dump,
					    uint32_t index)
{
	return table_row(&model->dumps.threads, dump->first_thread + index);
}

const struct dump_lock *model_dump_lock(const struct model *model, const struct dump_thread *thread,
					uint32_t index)
{
	return table_row(&model->dumps.locks, thread->first_lock + index);
}

const struct dump_wait *model_dump_wait(const struct model *model, const struct dump *dump,
					uint32_t index)
{
	return table_row(&model->dumps.waits, dump->first_wait + index);
}

const struct dump_lock *model_awaited_lock(const struct model *model,
					   const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		/* JDK 8 still says "waiting on" of a thread that was notified and must re-enter. */
		bool notified = lock->kind == LOCK_WAITING_ON && thread->state == STATE_BLOCKED;
		if (lock->object && (lock->kind == LOCK_ENTERING || lock->kind == LOCK_REENTERING ||
				     lock->kind == LOCK_PARKED_ON || notified))
			return lock;
	}
	return NULL;
}

struct dump *model_add_dump(struct model *model, int64_t time_ns)
{
	struct dump_tables *tables = &model->dumps;
	struct dump dump = {.time_ns = time_ns,
			    .first_thread = tables->threads.count,
			    .first_wait = tables->waits.count};
	return table_row(&tables->dumps, table_append(&tables->dumps, &dump));
}

struct dump *model_last_dump(struct model *model)
{
	return table_row(&model->dumps.dumps, model->dumps.dumps.count - 1);
}

struct dump_thread *model_add_dump_thread(struct model *model, struct dump *dump,
					  const struct dump_thread *thread)
{
	struct table *threads = &model->dumps.threads;
	struct dump_thread *row = dump ? table_row(threads, table_append(threads, thread)) : NULL;
	if (!row)
		return NULL;
	row->first_lock = model->dumps.locks.count;
	row->lock_count = 0;
	dump->thread_count++;
	return row;
}

static uint64_t lock_order(const struct dump_lock *lock)
{
	if (lock->kind == LOCK_SYNCHRONIZER)
		return UINT64_MAX;
	return (uint64_t)lock->mounted << 32 | lock->depth;
}

void model_add_dump_lock(struct model *model, struct dump_thread *thread,
			 const struct dump_lock *lock)
{
	struct table *table = &model->dumps.locks;
	if (!thread)
		return;
	if (thread->lock_count == DUMP_THREAD_MAX_LOCKS) {
		table->overflow++;
		return;
	}
	if (table_append(table, lock) == TABLE_NONE)
		return;
	if (lock->kind == LOCK_SYNCHRONIZER)
		thread->flags |= DUMP_THREAD_LISTS_SYNCHRONIZERS;

	struct dump_lock *locks = table_row(table, thread->first_lock);
	uint32_t at = thread->lock_count++;
	for (; at && lock_order(&locks[at - 1]) > lock_order(lock); at--)
		locks[at] = locks[at - 1];
	locks[at] = *lock;
}

void model_add_dump_wait(struct model *model, struct dump *dump, const struct dump_wait *wait)
{
	if (!dump || table_append(&model->dumps.waits, wait) == TABLE_NONE)
		return;
	dump->wait_count++;
	dump->deadlock_count = wait->deadlock + 1;
}

void model_rewind_dump(struct model *model, struct dump *dump, const struct dump *before)
{
	model->dumps.threads.count -= dump->thread_count - before->thread_count;
	model->dumps.waits.count -= dump->wait_count - before->wait_count;
	*dump = *before;
}

/* The method of the topmost Java frame outside java.lang.VirtualThread. */
static const char *top_java_method(const struct model *model, stack_id stack)
{
	for (; stack; stack = model_stack(model, stack)->parent) {
		const struct frame *frame = model_frame(model, model_stack(model, stack)->frame);
		const char *class_name = model_text(model, frame->class_name);
		if (frame->kind == FRAME_JAVA &&
		    !text_starts_with(class_name, "java.lang.VirtualThread"))
			return model_text(model, frame->name);
	}
	return "";
}

void model_describe_dump_thread(struct model *model, struct dump_thread *thread)
{
	if (!thread)
		return;
	const char *method = top_java_method(model, thread->stack);
	bool in_wait = text_starts_with(method, "wait");
	const char *status = NULL, *detail = NULL;
	if (thread->state == STATE_RUNNABLE) {
		status = "runnable";
	} else if (thread->state == STATE_BLOCKED) {
		status = in_wait ? "in Object.wait()" : "waiting for monitor entry";
		detail = "on object monitor";
	} else if (thread->state == STATE_WAITING || thread->state == STATE_TIMED_WAITING) {
		status = in_wait ? "in Object.wait()" : "waiting on condition";
		detail = text_starts_with(method, "sleep") ? "sleeping" : "parking";
		if (in_wait)
			detail = "on object monitor";
	}
	thread->status = model_intern(model, STRING_DUMP_PHRASE, status);
	thread->state_detail = model_intern(model, STRING_DUMP_PHRASE, detail);
}
