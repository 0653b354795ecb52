#include "collectors/vthreads/locks.h"

#include "core/text.h"
#include "formats/threaddump/owners.h"
#include "hotspot/frames.h"

struct entry {
	uint64_t java_id;
	uint64_t waiter;
	uint32_t index; /* in the dump; a mounted thread may have its carrier's */
};

struct monitor {
	uint64_t key; /* see objects_monitor_key */
	uint64_t object;
	uint64_t heap_age; /* when it was there */
};

/* The lock that a number in the dump stands for. */
struct occupant {
	uint64_t address;
	uint64_t heap_age;
	uint64_t class, key, owner_id;
};

/* Objects are aligned, so these bits are free to tell apart those that have had one address. */
#define SPARE_BITS UINT64_C(7)

/* Who had a lock that a thread had parked for. */
struct claim {
	uint64_t object;
	uint64_t java_id;
	struct dump_lock lock;
};

static struct objects *objects_of(const struct ties *ties)
{
	return &ties->watcher->observer->objects;
}

static const struct entry *entry_of(const struct ties *ties, uint64_t java_id)
{
	return table_row(&ties->entries, table_find(&ties->entries, &java_id));
}

static struct dump_thread *thread_at(const struct ties *ties, uint32_t index)
{
	return table_row(&ties->model->dumps.threads,
			 model_last_dump(ties->model)->first_thread + index);
}

/* With no collection since, an object that is elsewhere is another with the same hash. */
static bool is_another(const struct ties *ties, const struct monitor *first, uint64_t object)
{
	const struct objects *objects = objects_of(ties);
	uint64_t there = objects_decode_locked(objects, first->object & ~SPARE_BITS);
	return objects_identity(objects, there) != objects_identity(objects, object) &&
	       objects_monitor_key(objects, there) == first->key &&
	       objects_heap_age(objects) == first->heap_age;
}

/* `first` is the first object that was seen with its key, or NULL. */
static uint64_t address_beside(const struct ties *ties, const struct monitor *first,
			       uint64_t object)
{
	return first && !is_another(ties, first, object)
		       ? first->object
		       : objects_identity(objects_of(ties), object) | ties->view;
}

static uint64_t owner_of(const struct ties *ties, uint64_t blocker)
{
	return objects_follow(objects_of(ties), blocker, "exclusiveOwnerThread");
}

/* A collection can put one lock where another was read before. */
static uint64_t make_distinct(struct ties *ties, uint64_t address, uint64_t object, uint64_t key)
{
	struct objects *objects = objects_of(ties);
	struct occupant seen = {address, objects_heap_age(objects), objects_class(objects, object),
				key, threads_java_id(objects, owner_of(ties, object))};
	for (; seen.address < (address | SPARE_BITS); seen.address++) {
		const struct occupant *known =
			table_row(&ties->occupants, table_intern(&ties->occupants, &seen));
		if (!known || known->heap_age == seen.heap_age ||
		    (known->class == seen.class && known->key == key &&
		     known->owner_id == seen.owner_id))
			break;
	}
	return seen.address;
}

static uint64_t address_in_dump(struct ties *ties, uint64_t object)
{
	uint64_t key = objects_monitor_key(objects_of(ties), object);
	const struct monitor *first = table_row(&ties->monitors, table_find(&ties->monitors, &key));
	uint64_t address = address_beside(ties, first, object);
	if (!first)
		address = make_distinct(ties, address, object, key);
	if (key && !first)
		table_intern(&ties->monitors,
			     &(struct monitor){key, address, objects_heap_age(objects_of(ties))});
	return address;
}

static bool describe(struct ties *ties, uint64_t object, struct dump_lock *lock)
{
	if (!object || !objects_describe_lock(objects_of(ties), object, lock))
		return false;
	lock->object = address_in_dump(ties, object);
	return true;
}

static void note_claim(struct ties *ties, uint64_t owner, const struct dump_lock *lock)
{
	if (owner)
		table_intern(&ties->claims,
			     &(struct claim){lock->object, threads_java_id(objects_of(ties), owner),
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
static void note_parking(struct ties *ties, struct dump_thread *thread)
{
	struct objects *objects = objects_of(ties);
	const struct dump_lock *shown = model_awaited_lock(ties->model, thread);
	if (shown ? !may_have_owner(ties->model, shown)
		  : !is_parked_on_carrier(ties->model, thread))
		return;
	struct virtual_sighting seen;
	struct dump_lock lock = {.kind = LOCK_PARKED_ON, .mounted = true};
	if (!virtual_thread_look_at_wait(ties->watcher, thread->address, &seen) ||
	    !describe(ties, seen.blocker, &lock))
		return;
	uint64_t owner = owner_of(ties, seen.blocker);
	if (!shown && seen.java_id == thread->mounted_java_id) {
		owners_add_lock(ties->model, thread, &lock);
		note_claim(ties, owner, &lock);
	} else if (shown && shown->class_name == lock.class_name &&
		   objects_class(objects, owner) == ties->watcher->class) {
		note_claim(ties, owner, shown);
	}
}

/* The dump was taken a moment ago, so its objects are likely to be where it says. */
static void note_monitors(struct ties *ties, const struct dump_thread *thread)
{
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(ties->model, thread, i);
		struct dump_lock there;
		if (!lock->object)
			continue;
		ties->view = lock->object ^ objects_identity(objects_of(ties), lock->object);
		if (lock->kind != LOCK_PARKED_ON &&
		    objects_describe_lock(objects_of(ties), lock->object, &there) &&
		    there.class_name == lock->class_name)
			address_in_dump(ties, lock->object);
	}
}

void ties_init(struct ties *ties, struct model *model, struct virtual_watcher *watcher)
{
	*ties = (struct ties){
		.model = model,
		.watcher = watcher,
		.entries = table_of(sizeof(struct entry), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS),
		.monitors = table_of(sizeof(struct monitor), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
		.occupants =
			table_of(sizeof(struct occupant), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
		.claims = table_of(sizeof(struct claim), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
	};
	uint32_t count = model_last_dump(model)->thread_count;
	for (uint32_t i = 0; i < count; i++) {
		const struct dump_thread *thread = thread_at(ties, i);
		if (thread->java_id)
			table_intern(&ties->entries, &(struct entry){thread->java_id, 0, i});
		if (thread->mounted_stack)
			table_intern(&ties->entries,
				     &(struct entry){thread->mounted_java_id, 0, i});
		note_monitors(ties, thread);
	}
	for (uint32_t i = 0; i < count; i++)
		note_parking(ties, thread_at(ties, i));
}

void ties_deinit(struct ties *ties)
{
	table_deinit(&ties->entries);
	table_deinit(&ties->monitors);
	table_deinit(&ties->occupants);
	table_deinit(&ties->claims);
}

bool ties_has_thread(const struct ties *ties, uint64_t java_id)
{
	return entry_of(ties, java_id);
}

void ties_add_thread(struct ties *ties, struct dump_thread *thread,
		     const struct virtual_sighting *seen)
{
	struct model *model = ties->model;
	const struct walk *walk = &ties->watcher->observer->stacks->walk;
	uint32_t index = model_last_dump(model)->thread_count - 1;
	table_intern(&ties->entries, &(struct entry){thread->java_id, seen->waiter, index});
	bool has_parked = seen->state == STATE_WAITING || seen->state == STATE_TIMED_WAITING;
	struct dump_lock lock = {.kind = seen->monitor ? LOCK_WAITING_ON : LOCK_PARKED_ON};
	if ((seen->monitor || has_parked) &&
	    describe(ties, seen->monitor ? seen->monitor : seen->blocker, &lock)) {
		model_add_dump_lock(model, thread, &lock);
		note_claim(ties, seen->monitor ? 0 : owner_of(ties, seen->blocker), &lock);
	}

	/* A frame lists the monitor that it is still trying to enter, too. */
	const struct dump_lock *awaited = owners_settle_wait(model, thread);
	uint64_t entering = awaited && awaited->kind == LOCK_ENTERING ? awaited->object : 0;
	for (size_t i = 0; i < walk->monitor_count; i++) {
		lock = (struct dump_lock){.kind = LOCK_HELD, .depth = walk->monitors[i].depth};
		if (describe(ties, walk->monitors[i].reference, &lock) && lock.object != entering)
			model_add_dump_lock(model, thread, &lock);
	}
}

void ties_give_locks_to_owners(const struct ties *ties)
{
	struct owners owners;
	owners_init(&owners);
	const struct claim *claim;
	for (uint32_t i = 0; (claim = table_row(&ties->claims, i)); i++) {
		const struct entry *entry = entry_of(ties, claim->java_id);
		const struct dump_thread *owner = entry ? thread_at(ties, entry->index) : NULL;
		const struct dump_lock *awaited =
			owner ? model_awaited_lock(ties->model, owner) : NULL;
		if (owner && !(awaited && awaited->object == claim->object))
			owners_claim(&owners, owner->java_id, &claim->lock);
	}
	owners_apply(&owners, ties->model, model_last_dump(ties->model));
	owners_deinit(&owners);
}

bool ties_is_same_wait(const struct ties *ties, const struct dump_wait *wait,
		       const struct virtual_sighting *seen)
{
	struct objects *objects = objects_of(ties);
	const struct dump_thread *holder = thread_at(ties, wait->holder);
	if (wait->kind == WAIT_SYNCHRONIZER) {
		uint64_t owner = threads_java_id(objects, owner_of(ties, seen->blocker));
		return owner && (owner == holder->java_id || owner == holder->mounted_java_id);
	}
	const struct entry *entry = entry_of(ties, seen->java_id);
	uint64_t key = objects_monitor_key(objects, seen->monitor);
	const struct monitor *known = table_row(&ties->monitors, table_find(&ties->monitors, &key));
	return seen->monitor && entry && entry->waiter == seen->waiter &&
	       (!known || address_beside(ties, known, seen->monitor) == wait->object);
}
