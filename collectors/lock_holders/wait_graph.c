#include "collectors/lock_holders/wait_graph.h"

void roster_init(struct roster *roster)
{
	*roster = (struct roster){
		.threads = table_of(sizeof(struct vm_thread), 0, JAVA_THREADS_MAX),
		.places = table_of(sizeof(struct place), sizeof(uint64_t), JAVA_THREADS_MAX),
		.movers = table_of(sizeof(struct listed_thread), 0, JAVA_THREADS_MAX),
	};
}

void roster_deinit(struct roster *roster)
{
	table_deinit(&roster->threads);
	table_deinit(&roster->places);
	table_deinit(&roster->movers);
}

struct place *roster_place_of(const struct roster *roster, uint64_t address)
{
	return table_row(&roster->places, table_find(&roster->places, &address));
}

static void enter(struct roster *roster, struct observer *observer,
		  const struct listed_thread *listed)
{
	struct vm_thread thread;
	if (roster->places.count != roster->threads.count ||
	    roster_place_of(roster, listed->address) ||
	    !threads_read(&observer->objects, listed->address, &thread))
		return;
	struct place place = {listed->address, table_append(&roster->threads, &thread), listed->tid,
			      .walk = 0};
	if (place.index != TABLE_NONE)
		table_intern(&roster->places, &place);
}

/* Returns whether a holder may be missing among them. */
static bool read_among(struct roster *roster, struct observer *observer, const struct table *listed)
{
	table_deinit(&roster->threads);
	table_deinit(&roster->places);
	memory_begin_pass(&observer->target->memory);
	for (uint32_t i = 0; i < listed->count; i++)
		enter(roster, observer, table_row(listed, i));

	bool is_missing = false;
	struct place *place;
	for (uint32_t i = 0; (place = table_row(&roster->places, i)); i++) {
		place->awaited = waits_find(&observer->objects, &roster->threads,
					    table_row(&roster->threads, i));
		is_missing |= (place->awaited.kind == AWAITED_MONITOR || place->awaited.holder) &&
			      !roster_place_of(roster, place->awaited.holder);
	}
	memory_end_pass(&observer->target->memory);
	return is_missing;
}

/* A waiter's holder can change while it sleeps, and a holder may sleep too. */
static void keep_those_concerned(const struct roster *roster, struct movers *movers)
{
	const struct place *place;
	for (uint32_t i = 0; (place = table_row(&roster->places, i)); i++) {
		const struct place *holder = roster_place_of(roster, place->awaited.holder);
		if (place->awaited.kind != AWAITED_NOTHING)
			movers_add(movers, place->tid);
		if (holder)
			movers_add(movers, holder->tid);
	}
}

/* The news of a thread comes late, and one stays on the JVM's list for a moment after its end. */
static bool has_new_list(struct roster *roster, const struct movers *movers)
{
	bool had_changed = roster->had_changed;
	roster->had_changed = roster->comings_and_goings != movers->comings_and_goings;
	roster->comings_and_goings = movers->comings_and_goings;
	return had_changed || roster->had_changed;
}

static void pick_movers(struct roster *roster, const struct table *listed, const struct table *tids)
{
	table_deinit(&roster->movers);
	const struct listed_thread *thread;
	for (uint32_t i = 0; (thread = table_row(listed, i)); i++)
		if (table_find(tids, &thread->tid) != TABLE_NONE)
			table_append(&roster->movers, thread);
	roster->picked_from = tids->count;
}

void roster_read(struct roster *roster, struct run *run, int64_t time_ns)
{
	struct observer *observer = &run->observer;
	const struct table *tids = movers_at(&run->movers, time_ns);
	bool needs_all = has_new_list(roster, &run->movers) || !tids || !roster->has_baseline;
	if (needs_all)
		observer_refresh(observer);
	else
		stack_reader_refresh(observer->stacks);
	if (tids && (needs_all || tids->count != roster->picked_from))
		pick_movers(roster, &observer->java_threads, tids);
	if (needs_all || read_among(roster, observer, &roster->movers))
		read_among(roster, observer, &observer->java_threads);
	roster->has_baseline = tids != NULL;
	keep_those_concerned(roster, &run->movers);
}

bool roster_waits_for_lock(const struct place *place)
{
	return place->awaited.kind == AWAITED_MONITOR || place->awaited.kind == AWAITED_LOCK;
}

static struct place *blocker_of(const struct roster *roster, const struct place *place)
{
	return roster_waits_for_lock(place) && place->awaited.holder != place->address
		       ? roster_place_of(roster, place->awaited.holder)
		       : NULL;
}

bool roster_has_deadlock(struct roster *roster)
{
	for (uint32_t walk = 1; walk <= roster->places.count; walk++) {
		struct place *place = table_row(&roster->places, walk - 1);
		for (; place && !place->walk; place = blocker_of(roster, place))
			place->walk = walk;
		if (place && place->walk == walk)
			return true;
	}
	return false;
}
