#include "collectors/session/vthread_waits.h"

#include "hotspot/waits.h"

struct listing {
	int64_t time_ns;
	uint32_t dump;
};

struct blocked {
	uint64_t java_id;
	uint32_t listings; /* that show it waiting for a monitor */
};

struct pinned {
	uint64_t java_id;
	uint32_t rounds;
	struct sample seen;
};

/* A virtual thread that a dump shows on a carrier, where the other sources see its wait. */
struct carried {
	const struct dump *dump;
	uint64_t java_id;
};

struct filling {
	const struct vthread_waits *waits;
	struct model *model;
	struct table blocked;
	struct table carried;
	uint32_t listings;
};

void vthread_waits_init(struct vthread_waits *waits)
{
	*waits = (struct vthread_waits){
		.listings = table_of(sizeof(struct listing), 0, DUMPS_MAX_ROWS),
		.reported = table_of(sizeof(uint64_t), sizeof(uint64_t), SAMPLES_MAX_ROWS),
		.pinned = table_of(sizeof(struct pinned), sizeof(uint64_t), THREADS_MAX_ROWS)};
}

void vthread_waits_deinit(struct vthread_waits *waits)
{
	table_deinit(&waits->listings);
	table_deinit(&waits->reported);
	table_deinit(&waits->pinned);
}

void vthread_waits_note_listing(struct vthread_waits *waits, const struct model *model,
				int64_t time_ns)
{
	if (model_dump_count(model))
		table_append(&waits->listings,
			     &(struct listing){time_ns, model_dump_count(model) - 1});
}

void vthread_waits_note_reported(struct vthread_waits *waits, uint64_t java_id)
{
	table_intern(&waits->reported, &java_id);
}

void vthread_waits_note_pinned(struct vthread_waits *waits, uint64_t java_id,
			       const struct sample *seen)
{
	struct pinned fresh = {java_id, 0, *seen};
	struct pinned *pinned = table_row(&waits->pinned, table_intern(&waits->pinned, &fresh));
	if (pinned)
		pinned->rounds++;
}

/*
 * Whether a thread that was seen waiting for a monitor `times_seen` times is missing from the
 * agent's samples. If the agent skips waits, one observation is not enough: other samples represent
 * it.
 */
static bool went_unreported(const struct vthread_waits *waits, uint64_t java_id,
			    uint32_t times_seen)
{
	return (waits->reports == REPORTS_ALL ||
		(waits->reports == REPORTS_SOME && times_seen > 1)) &&
	       table_find(&waits->reported, &java_id) == TABLE_NONE;
}

static void add_pinned(const struct vthread_waits *waits, struct model *model)
{
	const struct pinned *pinned;
	for (uint32_t i = 0; (pinned = table_row(&waits->pinned, i)); i++) {
		struct sample sample = pinned->seen;
		sample.weight = sample.span_ns = model->profiles[PROFILE_LOCK].duration_ns;
		sample.time_ns = waits->from_ns;
		sample.count = pinned->rounds;

		/* A collection that moves the thread's object can spoil a round. */
		if (pinned->java_id && pinned->rounds > waits->rounds / 2 &&
		    went_unreported(waits, pinned->java_id, pinned->rounds))
			model_add_sample(model, &sample);
	}
}

/* NULL after the last listing within the lock profile's duration. */
static const struct dump *listing_at(const struct filling *filling, uint32_t index)
{
	const struct listing *listing = table_row(&filling->waits->listings, index);
	int64_t end_ns =
		filling->waits->from_ns + filling->model->profiles[PROFILE_LOCK].duration_ns;
	return listing && listing->time_ns <= end_ns ? model_dump(filling->model, listing->dump)
						     : NULL;
}

static const struct dump_lock *awaited_lock(const struct filling *filling, const struct dump *dump,
					    const struct dump_thread *thread)
{
	const struct model *model = filling->model;
	bool is_unmounted = thread->flags & DUMP_THREAD_VIRTUAL &&
			    table_find(&filling->carried,
				       &(struct carried){dump, thread->java_id}) == TABLE_NONE;
	const struct dump_lock *lock = is_unmounted ? model_awaited_lock(model, thread) : NULL;
	if (lock && lock->kind == LOCK_PARKED_ON &&
	    !waits_is_lock_class(model_text(model, lock->class_name)))
		return NULL;
	return lock;
}

static void count_blocked(struct filling *filling, const struct dump *dump)
{
	filling->listings++;
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(filling->model, dump, i);
		if (thread->mounted_java_id) /* the carriers come first */
			table_intern(&filling->carried,
				     &(struct carried){dump, thread->mounted_java_id});
		const struct dump_lock *lock = awaited_lock(filling, dump, thread);
		if (!lock || lock->kind == LOCK_PARKED_ON)
			continue;
		struct blocked fresh = {thread->java_id, 0};
		struct blocked *blocked =
			table_row(&filling->blocked, table_intern(&filling->blocked, &fresh));
		if (blocked)
			blocked->listings++;
	}
}

static bool is_monitor_wait_missing(const struct filling *filling, uint64_t java_id)
{
	const struct blocked *blocked =
		table_row(&filling->blocked, table_find(&filling->blocked, &java_id));
	if (filling->waits->monitors_pin && filling->waits->rounds)
		return false; /* it was mounted after its carrier was read */
	return filling->waits->reports == REPORTS_NONE ||
	       (blocked && blocked->listings >= filling->listings &&
		went_unreported(filling->waits, java_id, filling->listings));
}

static void add_listed(const struct filling *filling, const struct dump *dump, uint32_t part)
{
	struct model *model = filling->model;
	int64_t span_ns = model->profiles[PROFILE_LOCK].duration_ns / filling->listings;
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(model, dump, i);
		const struct dump_lock *lock = awaited_lock(filling, dump, thread);
		if (!lock || (lock->kind != LOCK_PARKED_ON &&
			      !is_monitor_wait_missing(filling, thread->java_id)))
			continue;
		struct sample sample = {.time_ns = filling->waits->from_ns + part * span_ns,
					.span_ns = span_ns,
					.weight = span_ns,
					.count = 1,
					.thread = thread->thread,
					.stack = thread->stack,
					.subject = lock->class_name,
					.profile = PROFILE_LOCK,
					.state = thread->state};
		model_add_sample(model, &sample);
	}
}

void vthread_waits_fill_in(const struct vthread_waits *waits, struct model *model)
{
	if (!model->profiles[PROFILE_LOCK].taken)
		return;
	add_pinned(waits, model);
	struct filling filling = {
		waits, model,
		.blocked =
			table_of(sizeof(struct blocked), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS),
		.carried = table_of(sizeof(struct carried), sizeof(struct carried),
				    DUMP_THREADS_MAX_ROWS)};
	const struct dump *dump;
	for (uint32_t i = 0; (dump = listing_at(&filling, i)); i++)
		count_blocked(&filling, dump);
	for (uint32_t i = 0; i < filling.listings && (dump = listing_at(&filling, i)); i++)
		add_listed(&filling, dump, i);
	table_deinit(&filling.blocked);
	table_deinit(&filling.carried);
}
