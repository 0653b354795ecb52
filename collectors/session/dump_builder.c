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
	bool is_dropped;
};

void dump_builder_init(struct dump_builder *builder)
{
	*builder = (struct dump_builder){
		.threads = table_of(sizeof(struct dump_thread), 0, DUMP_THREADS_MAX_ROWS),
		.locks = table_of(sizeof(struct owned_lock), offsetof(struct owned_lock, lock),
				  DUMP_LOCKS_MAX_ROWS),
	};
}

void dump_builder_deinit(struct dump_builder *builder)
{
	table_deinit(&builder->threads);
	table_deinit(&builder->locks);
}

void dump_builder_add_thread(struct dump_builder *builder, const struct dump_thread *thread)
{
	table_append(&builder->threads, thread);
}

struct dump_thread *dump_builder_last_thread(const struct dump_builder *builder)
{
	return table_row(&builder->threads, builder->threads.count - 1);
}

void dump_builder_add_lock(struct dump_builder *builder, uint64_t java_id,
			   const struct dump_lock *lock)
{
	if (java_id && (lock->object || lock->kind == LOCK_CLASS_INIT))
		table_intern(&builder->locks,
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
		if (owned->is_dropped)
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

static void fill(const struct dump_builder *builder, struct model *model, struct dump *dump)
{
	const struct dump_thread *row;
	for (uint32_t i = 0; (row = table_row(&builder->threads, i)); i++) {
		struct dump_thread *thread = model_add_dump_thread(model, dump, row);
		if (!thread)
			break;
		add_locks(&builder->locks, model, thread);
		model_describe_dump_thread(model, thread);
	}
	model_find_deadlocks(model, dump, &(struct error){0});
}

/* Returns whether there were any. */
static bool drop_unconfirmed(struct dump_builder *builder, const struct model *model,
			     const struct dump *dump)
{
	bool any = false;
	for (uint32_t i = 0; builder->confirm && i < dump->wait_count; i++) {
		const struct dump_wait *wait = model_dump_wait(model, dump, i);
		const struct dump_thread *holder = model_dump_thread(model, dump, wait->holder);
		if (builder->confirm(builder->context, model_dump_thread(model, dump, wait->waiter),
				     holder))
			continue;
		struct owned_lock *owned;
		for (uint32_t k = 0; (owned = table_row(&builder->locks, k)); k++)
			if (owned->java_id == holder->java_id && owned->object == wait->object &&
			    (owned->kind == LOCK_HELD || owned->kind == LOCK_SYNCHRONIZER))
				any = owned->is_dropped = true;
	}
	return any;
}

void dump_builder_commit(struct dump_builder *builder, struct capture_session *session)
{
	struct model *model = session->model;
	if (builder->locks.count)
		qsort(builder->locks.rows, builder->locks.count, sizeof(struct owned_lock),
		      by_thread);

	struct dump *dump =
		builder->threads.count ? model_add_dump(model, session_time_ns(session)) : NULL;
	if (dump) {
		dump->vm = describe_vm(&session->target, model);
		dump->local_seconds = clock_unix_ns() / NS_PER_SECOND;
		const struct dump empty = *dump;
		do {
			model_rewind_dump(model, dump, &empty);
			fill(builder, model, dump);
		} while (drop_unconfirmed(builder, model, dump));
	}
	model->dumps.threads.overflow += builder->threads.overflow;
	model->dumps.locks.overflow += builder->locks.overflow;
	dump_builder_deinit(builder);
}

enum thread_state thread_state_from_jvmti(uint32_t bits)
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
