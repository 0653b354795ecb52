#include "collectors/session/dump_builder.h"

#define BIT_ALIVE 0x1
#define BIT_TERMINATED 0x2
#define BIT_WAITING_INDEFINITELY 0x10
#define BIT_WAITING_WITH_TIMEOUT 0x20
#define BIT_BLOCKED 0x400

struct owned_lock {
	uint64_t java_id;
	uint64_t object;
	uint64_t kind;
	struct dump_lock lock; /* the rest is not part of the key */
	bool is_withdrawn;
};

void drafting_init(struct drafting *drafting)
{
	*drafting = (struct drafting){
		.threads = table_of(sizeof(struct dump_thread), 0, DUMP_THREADS_MAX_ROWS),
		.locks = table_of(sizeof(struct owned_lock), offsetof(struct owned_lock, lock),
				  DUMP_LOCKS_MAX_ROWS),
	};
}

void drafting_deinit(struct drafting *drafting)
{
	table_deinit(&drafting->threads);
	table_deinit(&drafting->locks);
}

void drafting_add_thread(struct drafting *drafting, const struct dump_thread *thread)
{
	table_append(&drafting->threads, thread);
}

struct dump_thread *drafting_last_thread(const struct drafting *drafting)
{
	return table_row(&drafting->threads, drafting->threads.count - 1);
}

void drafting_add_lock(struct drafting *drafting, uint64_t java_id, const struct dump_lock *lock)
{
	if (java_id && (lock->object || lock->kind == LOCK_CLASS_INIT))
		table_intern(&drafting->locks,
			     &(struct owned_lock){java_id, lock->object, lock->kind, *lock, false});
}

static int by_thread(const void *left, const void *right)
{
	const struct owned_lock *a = left, *b = right;
	if (a->java_id != b->java_id)
		return a->java_id < b->java_id ? -1 : 1;

	/* Within a frame, HotSpot puts what a thread waits for before what it holds. */
	if (a->kind != b->kind)
		return a->kind > b->kind ? -1 : 1;
	return (a->object > b->object) - (a->object < b->object);
}

static void add_locks(const struct table *locks, struct model *model, struct dump_thread *thread)
{
	uint32_t low = 0;
	for (uint32_t high = locks->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (((const struct owned_lock *)table_row(locks, middle))->java_id <
		    thread->java_id)
			low = middle + 1;
		else
			high = middle;
	}
	const struct owned_lock *owned;
	for (; (owned = table_row(locks, low)) && owned->java_id == thread->java_id; low++) {
		if (owned->is_withdrawn)
			continue;
		if (owned->kind == LOCK_SYNCHRONIZER)
			thread->flags |= DUMP_THREAD_LISTS_SYNCHRONIZERS;
		model_add_dump_lock(model, thread, &owned->lock);
	}
}

static string_id describe_vm(const struct target *target, struct model *model)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text, "%s (%s)", *target->vm_name ? target->vm_name : "HotSpot VM",
		      *target->vm_version ? target->vm_version : "unknown");
	return model_intern(model, STRING_VERSION, buffer_text(&text));
}

static void fill(const struct drafting *drafting, struct model *model, struct dump *dump)
{
	const struct dump_thread *row;
	for (uint32_t i = 0; (row = table_row(&drafting->threads, i)); i++) {
		struct dump_thread *thread = model_add_dump_thread(model, dump, row);
		if (!thread)
			break;
		add_locks(&drafting->locks, model, thread);
		model_describe_dump_thread(model, thread);
	}
	model_find_deadlocks(model, dump, &(struct error){0});
}

/* Returns whether there were any. */
static bool withdraw_unconfirmed(struct drafting *drafting, const struct model *model,
				 const struct dump *dump)
{
	bool any = false;
	for (uint32_t i = 0; drafting->confirm && i < dump->wait_count; i++) {
		const struct dump_wait *wait = model_dump_wait(model, dump, i);
		const struct dump_thread *holder = model_dump_thread(model, dump, wait->holder);
		if (drafting->confirm(drafting->context,
				      model_dump_thread(model, dump, wait->waiter), holder))
			continue;
		struct owned_lock *owned;
		for (uint32_t k = 0; (owned = table_row(&drafting->locks, k)); k++)
			if (owned->java_id == holder->java_id && owned->object == wait->object &&
			    (owned->kind == LOCK_HELD || owned->kind == LOCK_SYNCHRONIZER))
				any = owned->is_withdrawn = true;
	}
	return any;
}

void drafting_commit(struct drafting *drafting, struct run *run)
{
	struct model *model = run->model;
	if (drafting->locks.count)
		qsort(drafting->locks.rows, drafting->locks.count, sizeof(struct owned_lock),
		      by_thread);

	struct dump *dump =
		drafting->threads.count ? model_add_dump(model, run_time_ns(run)) : NULL;
	if (dump) {
		dump->vm = describe_vm(&run->target, model);
		dump->local_seconds = clock_unix_ns() / NS_PER_SECOND;
		const struct dump empty = *dump;
		do {
			model_rewind_dump(model, dump, &empty);
			fill(drafting, model, dump);
		} while (withdraw_unconfirmed(drafting, model, dump));
	}
	drafting_deinit(drafting);
}

enum thread_state drafting_state(uint32_t bits)
{
	if (bits & BIT_BLOCKED)
		return STATE_BLOCKED;
	if (bits & BIT_WAITING_WITH_TIMEOUT)
		return STATE_TIMED_WAITING;
	if (bits & BIT_WAITING_INDEFINITELY)
		return STATE_WAITING;
	if (bits & BIT_ALIVE)
		return STATE_RUNNABLE;
	return bits & BIT_TERMINATED ? STATE_TERMINATED : STATE_UNKNOWN;
}
