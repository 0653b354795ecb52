#include "collectors/vthreads/locks.h"

#include "core/text.h"
#include "formats/threaddump/lock_holders.h"
#include "hotspot/frames.h"

struct entry {
	uint64_t java_id;
	uint64_t waiter;
	uint32_t index; /* in the dump; a mounted thread may have its carrier's */
};

struct monitor {
	uint64_t key; /* see objects_monitor_key */
	uint64_t object;
	uint64_t gc_epoch; /* when it was there */
};

/* The lock that an address in the dump refers to. */
struct lock_at_address {
	uint64_t address;
	uint64_t gc_epoch;
	uint64_t class, key, owner_id;
};

/* Objects are aligned, so these bits are free to distinguish objects that had the same address. */
#define ALIGNMENT_BITS UINT64_C(7)

/* The owner of a lock that a thread has parked for. */
struct ownership {
	uint64_t object;
	uint64_t java_id;
	struct dump_lock lock;
};

static struct objects *objects_of(const struct vthread_locks *locks)
{
	return &locks->vthreads->reader->objects;
}

static const struct entry *entry_of(const struct vthread_locks *locks, uint64_t java_id)
{
	return table_row(&locks->entries, table_find(&locks->entries, &java_id));
}

static struct dump_thread *thread_at(const struct vthread_locks *locks, uint32_t index)
{
	return table_row(&locks->model->dumps.threads,
			 model_last_dump(locks->model)->first_thread + index);
}

/* If there was no GC since, an object at another address is a different one with the same hash. */
static bool is_another(const struct vthread_locks *locks, const struct monitor *first,
		       uint64_t object)
{
	const struct objects *objects = objects_of(locks);
	uint64_t there = objects_decode_locked(objects, first->object & ~ALIGNMENT_BITS);
	return objects_canonical_address(objects, there) !=
		       objects_canonical_address(objects, object) &&
	       objects_monitor_key(objects, there) == first->key &&
	       objects_gc_epoch(objects) == first->gc_epoch;
}

/* `first` is the first object that was seen with its key, or NULL. */
static uint64_t first_address_of(const struct vthread_locks *locks, const struct monitor *first,
				 uint64_t object)
{
	return first && !is_another(locks, first, object)
		       ? first->object
		       : objects_canonical_address(objects_of(locks), object) | locks->view;
}

static uint64_t owner_of(const struct vthread_locks *locks, uint64_t blocker)
{
	return objects_follow_field(objects_of(locks), blocker, "exclusiveOwnerThread");
}

/* A collection can put one lock where another was read before. */
static uint64_t make_distinct(struct vthread_locks *locks, uint64_t address, uint64_t object,
			      uint64_t key)
{
	struct objects *objects = objects_of(locks);
	struct lock_at_address seen = {address, objects_gc_epoch(objects),
				       objects_class(objects, object), key,
				       thread_object_java_id(objects, owner_of(locks, object))};
	for (; seen.address < (address | ALIGNMENT_BITS); seen.address++) {
		const struct lock_at_address *known = table_row(
			&locks->locks_by_address, table_intern(&locks->locks_by_address, &seen));
		if (!known || known->gc_epoch == seen.gc_epoch ||
		    (known->class == seen.class && known->key == key &&
		     known->owner_id == seen.owner_id))
			break;
	}
	return seen.address;
}

static uint64_t address_in_dump(struct vthread_locks *locks, uint64_t object)
{
	uint64_t key = objects_monitor_key(objects_of(locks), object);
	const struct monitor *first =
		table_row(&locks->monitors, table_find(&locks->monitors, &key));
	uint64_t address = first_address_of(locks, first, object);
	if (!first)
		address = make_distinct(locks, address, object, key);
	if (key && !first)
		table_intern(&locks->monitors,
			     &(struct monitor){key, address, objects_gc_epoch(objects_of(locks))});
	return address;
}

static bool describe(struct vthread_locks *locks, uint64_t object, struct dump_lock *lock)
{
	if (!object || !objects_describe_lock(objects_of(locks), object, lock))
		return false;
	lock->object = address_in_dump(locks, object);
	return true;
}

static void add_ownership(struct vthread_locks *locks, uint64_t owner, const struct dump_lock *lock)
{
	if (owner)
		table_intern(&locks->ownerships,
			     &(struct ownership){lock->object,
						 thread_object_java_id(objects_of(locks), owner),
						 *lock});
}

static bool is_parked_on_carrier(const struct model *model, const struct dump_thread *thread)
{
	return thread->mounted_stack &&
	       frames_is_method(model, model_stack(model, thread->mounted_stack)->frame,
				"jdk.internal.misc.Unsafe", "park");
}

static bool may_have_owner(const struct model *model, const struct dump_lock *awaited)
{
	return awaited->kind == LOCK_PARKED_ON &&
	       !text_ends_with(model_text(model, awaited->class_name), "$ConditionObject");
}

/* A dump says neither what a pinned thread has parked for, nor which virtual thread has a lock. */
static void note_parking(struct vthread_locks *locks, struct dump_thread *thread)
{
	struct objects *objects = objects_of(locks);
	const struct dump_lock *shown = model_awaited_lock(locks->model, thread);
	if (shown ? !may_have_owner(locks->model, shown)
		  : !is_parked_on_carrier(locks->model, thread))
		return;
	struct vthread_snapshot seen;
	struct dump_lock lock = {.kind = LOCK_PARKED_ON, .mounted = true};
	if (!vthread_read_wait(locks->vthreads, thread->address, &seen) ||
	    !describe(locks, seen.blocker, &lock))
		return;
	uint64_t owner = owner_of(locks, seen.blocker);
	if (!shown && seen.java_id == thread->mounted_java_id) {
		lock_holders_add_lock(locks->model, thread, &lock);
		add_ownership(locks, owner, &lock);
	} else if (shown && shown->class_name == lock.class_name &&
		   objects_class(objects, owner) == locks->vthreads->class) {
		add_ownership(locks, owner, shown);
	}
}

/* The dump was taken a moment ago, so its objects are likely to be where it says. */
static void note_monitors(struct vthread_locks *locks, const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(locks->model, thread, i);
		struct dump_lock there;
		if (!lock->object)
			continue;
		locks->view =
			lock->object ^ objects_canonical_address(objects_of(locks), lock->object);
		if (lock->kind != LOCK_PARKED_ON &&
		    objects_describe_lock(objects_of(locks), lock->object, &there) &&
		    there.class_name == lock->class_name)
			address_in_dump(locks, lock->object);
	}
}

void vthread_locks_init(struct vthread_locks *locks, struct model *model,
			struct vthread_reader *vthreads)
{
	*locks = (struct vthread_locks){
		.model = model,
		.vthreads = vthreads,
		.entries = table_of(sizeof(struct entry), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS),
		.monitors = table_of(sizeof(struct monitor), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
		.locks_by_address = table_of(sizeof(struct lock_at_address), sizeof(uint64_t),
					     DUMP_LOCKS_MAX_ROWS),
		.ownerships =
			table_of(sizeof(struct ownership), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
	};
	uint32_t count = model_last_dump(model)->thread_count;
	for (uint32_t i = 0; i < count; i++) {
		const struct dump_thread *thread = thread_at(locks, i);
		if (thread->java_id)
			table_intern(&locks->entries, &(struct entry){thread->java_id, 0, i});
		if (thread->mounted_stack)
			table_intern(&locks->entries,
				     &(struct entry){thread->mounted_java_id, 0, i});
		note_monitors(locks, thread);
	}
	for (uint32_t i = 0; i < count; i++)
		note_parking(locks, thread_at(locks, i));
}

void vthread_locks_deinit(struct vthread_locks *locks)
{
	table_deinit(&locks->entries);
	table_deinit(&locks->monitors);
	table_deinit(&locks->locks_by_address);
	table_deinit(&locks->ownerships);
}

bool vthread_locks_has_thread(const struct vthread_locks *locks, uint64_t java_id)
{
	return entry_of(locks, java_id);
}

void vthread_locks_add_thread(struct vthread_locks *locks, struct dump_thread *thread,
			      const struct vthread_snapshot *seen)
{
	struct model *model = locks->model;
	const struct walk *walk = &locks->vthreads->reader->stacks->walk;
	uint32_t index = model_last_dump(model)->thread_count - 1;
	table_intern(&locks->entries, &(struct entry){thread->java_id, seen->waiter, index});
	bool has_parked = seen->state == STATE_WAITING || seen->state == STATE_TIMED_WAITING;
	struct dump_lock lock = {.kind = seen->monitor ? LOCK_WAITING_ON : LOCK_PARKED_ON};
	if ((seen->monitor || has_parked) &&
	    describe(locks, seen->monitor ? seen->monitor : seen->blocker, &lock)) {
		model_add_dump_lock(model, thread, &lock);
		add_ownership(locks, seen->monitor ? 0 : owner_of(locks, seen->blocker), &lock);
	}

	/* A frame lists the monitor that it is still trying to enter, too. */
	const struct dump_lock *awaited = lock_holders_classify_wait(model, thread);
	uint64_t entering = awaited && awaited->kind == LOCK_ENTERING ? awaited->object : 0;
	for (size_t i = 0; i < walk->monitor_count; i++) {
		lock = (struct dump_lock){.kind = LOCK_HELD, .depth = walk->monitors[i].depth};
		if (describe(locks, walk->monitors[i].reference, &lock) && lock.object != entering)
			model_add_dump_lock(model, thread, &lock);
	}
}

void vthread_locks_give_locks_to_owners(const struct vthread_locks *locks)
{
	struct lock_holders owners;
	lock_holders_init(&owners);
	const struct ownership *claim;
	for (uint32_t i = 0; (claim = table_row(&locks->ownerships, i)); i++) {
		const struct entry *entry = entry_of(locks, claim->java_id);
		const struct dump_thread *owner = entry ? thread_at(locks, entry->index) : NULL;
		const struct dump_lock *awaited =
			owner ? model_awaited_lock(locks->model, owner) : NULL;
		if (owner && !(awaited && awaited->object == claim->object))
			lock_holders_record(&owners, owner->java_id, &claim->lock);
	}
	lock_holders_apply(&owners, locks->model, model_last_dump(locks->model));
	lock_holders_deinit(&owners);
}

bool vthread_locks_is_same_wait(const struct vthread_locks *locks, const struct dump_wait *wait,
				const struct vthread_snapshot *seen)
{
	struct objects *objects = objects_of(locks);
	const struct dump_thread *holder = thread_at(locks, wait->holder);
	if (wait->kind == WAIT_SYNCHRONIZER) {
		uint64_t owner = thread_object_java_id(objects, owner_of(locks, seen->blocker));
		return owner && (owner == holder->java_id || owner == holder->mounted_java_id);
	}
	const struct entry *entry = entry_of(locks, seen->java_id);
	uint64_t key = objects_monitor_key(objects, seen->monitor);
	const struct monitor *known =
		table_row(&locks->monitors, table_find(&locks->monitors, &key));
	return seen->monitor && entry && entry->waiter == seen->waiter &&
	       (!known || first_address_of(locks, known, seen->monitor) == wait->object);
}
