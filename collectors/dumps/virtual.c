#include "collectors/dumps/virtual.h"

#include "collectors/target/classes.h"
#include "core/text.h"
#include "formats/threaddump/owners.h"

#define TURN_NS (10 * NS_PER_MS)
#define RETRY_NS (2 * NS_PER_MS)
#define LISTING_MAX_NS (30 * NS_PER_SECOND)

/* Without getting on: until what cannot be read is passed over, and until the listing ends. */
#define STRICT_NS (200 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_SECOND)

#define SCHEDULER_HELPER "VirtualThread-"
#define AWAITS_MONITOR 1

struct entry {
	uint64_t java_id;
	uint32_t index; /* in the dump; a mounted thread may have its carrier's */
};

/* Who had a lock that a thread had parked for, and what that owner was itself waiting for. */
struct claim {
	uint64_t object;
	uint64_t java_id;
	uint64_t awaits; /* an object that it had parked for, AWAITS_MONITOR, or 0 */
	struct dump_lock lock;
};

bool virtual_threads_in_use(struct run *run)
{
	const struct model *model = run->model;
	const struct dump *dump = model_last_dump(run->model);
	int major = run->target.version.major;
	for (uint32_t i = 0; major >= 21 && i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		const char *name = model_text(model, model_thread(model, thread->thread)->name);
		if (thread->mounted_java_id || text_starts_with(name, SCHEDULER_HELPER))
			return true;
	}

	/* From JDK 24 the scheduler has a helper that never exits. Before, idle carriers go. */
	return major >= 21 && major < 24 && run->target.memory.fd >= 0 &&
	       classes_has_initialised_virtual_thread(&run->target);
}

static struct objects *objects_of(const struct virtual_listing *listing)
{
	return &listing->run->observer.objects;
}

static uint64_t address_in_dump(const struct virtual_listing *listing, uint64_t object)
{
	return object ? objects_identity(objects_of(listing), object) | listing->view : 0;
}

static bool add_lock(struct virtual_listing *listing, struct dump_thread *thread, uint64_t object,
		     struct dump_lock *lock)
{
	if (!object || !objects_describe_lock(objects_of(listing), object, lock))
		return false;
	lock->object = address_in_dump(listing, object);
	model_add_dump_lock(listing->run->model, thread, lock);
	return true;
}

static void note_owner(struct virtual_listing *listing, uint64_t blocker,
		       const struct dump_lock *lock)
{
	struct objects *objects = objects_of(listing);
	if (table_find(&listing->claims, &lock->object) != TABLE_NONE)
		return;
	memory_renew(objects->vm->memory);
	uint64_t owner = objects_follow(objects, blocker, "exclusiveOwnerThread");
	if (!owner)
		return;
	uint64_t parked = objects_reference(objects, owner, objects->thread_class, "parkBlocker");
	struct claim claim = {lock->object, threads_java_id(objects, owner),
			      address_in_dump(listing, parked), *lock};
	if (virtual_thread_is_blocked(&listing->watcher, owner))
		claim.awaits = AWAITS_MONITOR;
	memory_renew(objects->vm->memory);
	if (claim.awaits != claim.object &&
	    objects_follow(objects, blocker, "exclusiveOwnerThread") == owner)
		table_intern(&listing->claims, &claim);
}

static void add_locks(struct virtual_listing *listing, struct dump_thread *thread,
		      const struct virtual_sighting *seen)
{
	const struct walk *walk = &listing->run->stacks.walk;
	struct dump_lock awaited = {.kind = LOCK_WAITING_ON};
	if (seen->monitor) {
		add_lock(listing, thread, seen->monitor, &awaited);
	} else if (seen->state == STATE_WAITING || seen->state == STATE_TIMED_WAITING) {
		awaited.kind = LOCK_PARKED_ON;
		if (add_lock(listing, thread, seen->blocker, &awaited))
			note_owner(listing, seen->blocker, &awaited);
	}

	/* A frame lists the monitor that it is still trying to enter, too. */
	const struct dump_lock *needed = owners_settle_wait(listing->run->model, thread);
	uint64_t entering = needed && needed->kind == LOCK_ENTERING ? needed->object : 0;
	for (size_t i = 0; i < walk->monitor_count; i++) {
		const struct held_monitor *monitor = &walk->monitors[i];
		if (address_in_dump(listing, monitor->reference) != entering)
			add_lock(listing, thread, monitor->reference,
				 &(struct dump_lock){.kind = LOCK_HELD, .depth = monitor->depth});
	}
}

static void add_thread(struct virtual_listing *listing, const struct virtual_sighting *seen,
		       const struct buffer *name)
{
	struct model *model = listing->run->model;
	struct dump *dump = model_last_dump(model);
	string_id text = strings_intern(&model->strings, STRING_THREAD_NAME, buffer_text(name),
					name->length);
	struct dump_thread row = {.thread = model_intern_thread(model, text, 0),
				  .stack = stack_reader_stack(&listing->run->stacks, "not read"),
				  .state = (uint8_t)seen->state,
				  .flags = DUMP_THREAD_VIRTUAL | DUMP_THREAD_DAEMON,
				  .java_id = seen->java_id,
				  .address = seen->java_id};
	struct dump_thread *thread = model_add_dump_thread(model, dump, &row);
	if (!thread)
		return;
	table_intern(&listing->entries, &(struct entry){seen->java_id, dump->thread_count - 1});
	add_locks(listing, thread, seen);
	listing->containers.steps++;
}

static bool visit(void *context, uint64_t thread)
{
	struct virtual_listing *listing = context;
	struct containers *containers = &listing->containers;
	uint64_t java_id = threads_java_id(objects_of(listing), thread);
	if (table_find(&listing->entries, &java_id) != TABLE_NONE)
		return true;
	if (clock_monotonic_ns() >= containers->until_ns)
		return false;

	struct virtual_sighting seen;
	AUTO_BUFFER struct buffer name = {0};
	virtual_thread_look(&listing->watcher, thread, &seen);
	if (seen.state == STATE_TERMINATED)
		return true;
	bool is_named = virtual_thread_name(&listing->watcher, thread, java_id, &name);
	if (!containers_are_fresh(containers) || (!is_named && !containers->is_lenient))
		return false;
	if (is_named)
		add_thread(listing, &seen, &name);
	else
		containers->missed++;
	return true;
}

static void note_entries(struct virtual_listing *listing)
{
	const struct model *model = listing->run->model;
	const struct dump *dump = model_last_dump(listing->run->model);
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		if (thread->java_id)
			table_intern(&listing->entries, &(struct entry){thread->java_id, i});
		if (thread->mounted_stack)
			table_intern(&listing->entries,
				     &(struct entry){thread->mounted_java_id, i});
		uint64_t object =
			thread->lock_count ? model_dump_lock(model, thread, 0)->object : 0;
		if (object)
			listing->view = object ^ objects_identity(objects_of(listing), object);
	}
}

int virtual_listing_begin(struct virtual_listing *listing, struct run *run, struct error *err)
{
	struct observer *observer = &run->observer;
	if (run_open_memory(run, err) < 0)
		return -1;
	observer_refresh(observer);
	*listing = (struct virtual_listing){
		.run = run,
		.entries = table_of(sizeof(struct entry), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS),
		.claims = table_of(sizeof(struct claim), sizeof(uint64_t), DUMP_LOCKS_MAX_ROWS),
		.began_ns = clock_monotonic_ns(),
		.advanced_ns = clock_monotonic_ns(),
	};
	if (!containers_init(&listing->containers, &observer->objects, &observer->java_threads))
		return error_set(err, ERROR_UNSUPPORTED, NULL,
				 "jdiag does not know how this JVM keeps them");
	listing->containers.visit = visit;
	listing->containers.context = listing;
	virtual_watcher_init(&listing->watcher, observer, listing->containers.virtual_class,
			     !run->plan.memory_obstacle.code);
	note_entries(listing);
	return 0;
}

bool virtual_listing_step(struct virtual_listing *listing)
{
	struct run *run = listing->run;
	uint64_t steps = listing->containers.steps;
	int64_t now_ns = clock_monotonic_ns();
	stack_reader_refresh(&run->stacks);
	listing->is_complete = containers_take_turn(&listing->containers, now_ns + TURN_NS,
						    now_ns - listing->advanced_ns > STRICT_NS);
	bool has_advanced = listing->containers.steps != steps;
	now_ns = clock_monotonic_ns();
	if (has_advanced)
		listing->advanced_ns = now_ns;
	waiting_until(&run->waiting, now_ns + (has_advanced ? 0 : RETRY_NS));
	return !listing->is_complete && !run->model->dumps.threads.overflow &&
	       now_ns - listing->advanced_ns < PATIENCE_NS &&
	       now_ns - listing->began_ns < LISTING_MAX_NS;
}

/* An owner that was seen in another wait than its entry's could close a cycle that never was. */
static void apply_claims(struct virtual_listing *listing, struct dump *dump)
{
	struct model *model = listing->run->model;
	struct owners owners;
	owners_init(&owners);
	const struct claim *claim;
	for (uint32_t i = 0; (claim = table_row(&listing->claims, i)); i++) {
		const struct entry *entry = table_row(
			&listing->entries, table_find(&listing->entries, &claim->java_id));
		if (!entry)
			continue;
		const struct dump_thread *owner = model_dump_thread(model, dump, entry->index);
		const struct dump_lock *awaited = model_awaited_lock(model, owner);
		if (!awaited || claim->awaits == (awaited->kind == LOCK_PARKED_ON ? awaited->object
										  : AWAITS_MONITOR))
			owners_claim(&owners, owner->java_id, &claim->lock);
	}
	owners_apply(&owners, model, dump);
	owners_deinit(&owners);
}

int virtual_listing_end(struct virtual_listing *listing, struct error *err)
{
	struct model *model = listing->run->model;
	struct dump *dump = model_last_dump(model);
	apply_claims(listing, dump);

	/* The JVM's own search for deadlocks leaves them out. */
	if (model_find_deadlocks(model, dump, err) < 0)
		return -1;
	if (listing->is_complete && !listing->containers.missed)
		return 0;
	if (listing->is_complete || clock_monotonic_ns() - listing->advanced_ns > STRICT_NS)
		return error_set(err, ERROR_BUSY, "take the dump again",
				 "the garbage collector was moving them");
	return error_set(err, ERROR_LIMIT, "jdiag threaddump reads them for up to 30 s",
			 "the time or the room ran out before all were read");
}

void virtual_listing_deinit(struct virtual_listing *listing)
{
	containers_deinit(&listing->containers);
	table_deinit(&listing->entries);
	table_deinit(&listing->claims);
}
