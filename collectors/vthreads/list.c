#include "collectors/vthreads/list.h"

#include "hotspot/klass.h"

#define TURN_NS (10 * NS_PER_MS)
#define RETRY_NS (2 * NS_PER_MS)
#define LISTING_MAX_NS (30 * NS_PER_SECOND)

/* Without getting on: until what cannot be read is passed over, and until the listing ends. */
#define STRICT_NS (200 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_SECOND)

#define SCHEDULER_HELPER "VirtualThread-"

bool virtual_threads_in_use(struct run *run)
{
	const struct model *model = run->model;
	const struct dump *dump = model_last_dump(run->model);
	if (!target_has(&run->target, FEATURE_VIRTUAL_THREADS))
		return false;
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		const char *name = model_text(model, model_thread(model, thread->thread)->name);
		if (thread->mounted_java_id || tasks_name_starts_with(name, SCHEDULER_HELPER))
			return true;
	}

	/* Without a helper that never exits, there may be no sign of them: idle carriers go. */
	return !target_has(&run->target, FEATURE_UNBLOCKER_THREAD) && run->target.memory.fd >= 0 &&
	       classes_has_initialised_virtual_thread(target_structs(&run->target),
						      &run->target.memory);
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
	if (thread)
		ties_add_thread(&listing->ties, thread, seen);
	listing->containers.steps++;
}

static bool visit(void *context, uint64_t thread)
{
	struct virtual_listing *listing = context;
	struct containers *containers = &listing->containers;
	uint64_t java_id = threads_java_id(containers->objects, thread);
	if (ties_has_thread(&listing->ties, java_id))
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

static bool visit_again(void *context, uint64_t thread)
{
	struct virtual_listing *listing = context;
	return suspects_check_virtual(&listing->suspects, &listing->containers, thread) &&
	       listing->suspects.left;
}

static int find_suspects(struct virtual_listing *listing, struct error *err)
{
	ties_give_locks_to_owners(&listing->ties);
	return suspects_init(&listing->suspects, &listing->ties, err);
}

int virtual_listing_begin(struct virtual_listing *listing, struct run *run, struct error *err)
{
	struct observer *observer = &run->observer;
	if (run_open_memory(run, err) < 0)
		return -1;
	observer_refresh(observer);
	*listing = (struct virtual_listing){
		.run = run,
		.before = *model_last_dump(run->model),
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
	memory_begin_pass(&run->target.memory);
	ties_init(&listing->ties, run->model, &listing->watcher);
	memory_end_pass(&run->target.memory);
	return 0;
}

static void take_turn(struct virtual_listing *listing)
{
	struct containers *containers = &listing->containers;
	int64_t now_ns = clock_monotonic_ns();
	stack_reader_refresh(&listing->run->stacks);
	if (!containers_take_turn(containers, now_ns + TURN_NS,
				  now_ns - listing->advanced_ns > STRICT_NS))
		return;
	if (listing->has_all) {
		listing->has_sought_suspects =
			suspects_check_platform(&listing->suspects, containers);
		return;
	}
	listing->has_all = true;
	listing->missed = containers->missed;
	find_suspects(listing, &listing->failure);
	containers_rewind(containers);
	containers->visit = visit_again;
	containers->steps++;
}

bool virtual_listing_step(struct virtual_listing *listing)
{
	struct run *run = listing->run;
	uint64_t steps = listing->containers.steps;
	take_turn(listing);
	bool has_advanced = listing->containers.steps != steps;
	int64_t now_ns = clock_monotonic_ns();
	if (has_advanced)
		listing->advanced_ns = now_ns;
	waiting_until(&run->waiting, now_ns + (has_advanced ? 0 : RETRY_NS));
	if (listing->has_all && (!listing->suspects.left || listing->has_sought_suspects))
		return false;
	return !run->model->dumps.threads.overflow && now_ns - listing->advanced_ns < PATIENCE_NS &&
	       now_ns - listing->began_ns < LISTING_MAX_NS;
}

static int explain_shortfall(const struct virtual_listing *listing, struct error *err)
{
	if (listing->run->cut.code)
		return error_set(err, listing->run->cut.code, NULL, "the capture was cut short");
	if (listing->has_all || clock_monotonic_ns() - listing->advanced_ns > STRICT_NS)
		return error_set(err, ERROR_BUSY, "take the dump again",
				 "the garbage collector was moving them, or the JVM has ended");
	return error_set(err, ERROR_LIMIT, "jdiag threaddump reads them for up to 30 s",
			 "the time or the room ran out before all were read");
}

int virtual_listing_end(struct virtual_listing *listing, bool keeps_part, struct error *err)
{
	struct model *model = listing->run->model;
	bool is_whole = listing->has_all && !listing->missed;
	if (!is_whole && !keeps_part) {
		model_rewind_dump(model, model_last_dump(model), &listing->before);
		return explain_shortfall(listing, err);
	}
	*err = listing->failure;
	if (err->code || (!listing->has_all && find_suspects(listing, err) < 0) ||
	    suspects_report(&listing->suspects, err) < 0)
		return -1;
	return is_whole ? 0 : explain_shortfall(listing, err);
}

void virtual_listing_deinit(struct virtual_listing *listing)
{
	containers_deinit(&listing->containers);
	suspects_deinit(&listing->suspects);
	ties_deinit(&listing->ties);
}
