#include "formats/threaddump/owners.h"

#include <string.h>

#include "core/text.h"

struct claim {
	uint64_t java_id; /* these two are the key */
	uint64_t object;
	struct dump_lock lock;
	uint32_t next; /* of the same holder */
	bool listed;
};

struct holder {
	uint64_t java_id;
	uint32_t first_claim;
};

void owners_init(struct owners *owners)
{
	owners->claims =
		table_of(sizeof(struct claim), offsetof(struct claim, lock), DUMP_THREADS_MAX_ROWS);
	owners->holders = table_of(sizeof(struct holder), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS);
}

void owners_deinit(struct owners *owners)
{
	table_deinit(&owners->claims);
	table_deinit(&owners->holders);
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

void owners_claim(struct owners *owners, uint64_t java_id, const struct dump_lock *awaited)
{
	struct claim claim = {.java_id = java_id, .object = awaited->object, .lock = *awaited};
	claim.lock.kind = awaited->kind == LOCK_PARKED_ON ? LOCK_SYNCHRONIZER : LOCK_HELD;
	struct table *holders = &owners->holders;
	struct holder *holder =
		table_row(holders, table_intern(holders, &(struct holder){java_id, TABLE_NONE}));
	if (!holder || table_find(&owners->claims, &claim) != TABLE_NONE)
		return;
	claim.next = holder->first_claim;
	holder->first_claim = table_intern(&owners->claims, &claim);
}

const struct dump_lock *owners_settle_wait(struct model *model, struct dump_thread *thread)
{
	model_describe_dump_thread(model, thread);
	struct dump_lock *awaited = find_wait(model, thread);
	if (awaited)
		awaited->kind = (uint8_t)kind_of_wait(model, thread, awaited->kind);
	return awaited;
}

void owners_settle_thread(struct owners *owners, struct model *model, struct dump_thread *thread,
			  uint64_t owner_java_id)
{
	const struct dump_lock *awaited = thread ? owners_settle_wait(model, thread) : NULL;
	if (awaited && owner_java_id && awaited->object)
		owners_claim(owners, owner_java_id, awaited);
}

static void mark_listed(struct owners *owners, const struct model *model,
			const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		struct claim key = {.java_id = thread->java_id, .object = lock->object};
		struct claim *claim = table_row(&owners->claims, table_find(&owners->claims, &key));
		if (claim && (lock->kind == LOCK_HELD || lock->kind == LOCK_SYNCHRONIZER))
			claim->listed = true;
	}
}

/* Only the last run of locks can grow, so the thread gets a copy of its own at the end. */
void owners_add_lock(struct model *model, struct dump_thread *thread, const struct dump_lock *lock)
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

/* Where a monitor with no known frame is printed, and so where it is when that is read again. */
static uint32_t depth_of_base(const struct model *model, stack_id stack)
{
	uint32_t depth = 0;
	while ((stack = model_stack(model, stack)->parent))
		depth++;
	return depth;
}

static void add_claimed(struct owners *owners, struct model *model, struct dump_thread *thread,
			uint32_t first_claim)
{
	uint32_t base = depth_of_base(model, thread->stack);
	for (struct claim *claim = table_row(&owners->claims, first_claim); claim;
	     claim = table_row(&owners->claims, claim->next)) {
		if (claim->listed)
			continue;
		claim->lock.depth = claim->lock.kind == LOCK_HELD ? base : 0;
		owners_add_lock(model, thread, &claim->lock);
	}
}

void owners_apply(struct owners *owners, struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; dump && owners->claims.count && i < dump->thread_count; i++) {
		struct dump_thread *thread =
			table_row(&model->dumps.threads, dump->first_thread + i);
		struct holder *holder =
			table_row(&owners->holders, table_find(&owners->holders, &thread->java_id));
		if (!holder || holder->first_claim == TABLE_NONE)
			continue;
		mark_listed(owners, model, thread);
		add_claimed(owners, model, thread, holder->first_claim);
		holder->first_claim = TABLE_NONE;
	}
}
