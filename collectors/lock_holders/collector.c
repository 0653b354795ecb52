#include "collectors/lock_holders/collector.h"

#include <string.h>
#include <sys/param.h>

#include "collectors/lock_holders/backfill.h"
#include "collectors/lock_holders/wait_graph.h"
#include "collectors/session/dump_builder.h"
#include "core/text.h"

/* Rounds are about this far apart, or further if that keeps them to 1% of a core. */
#define ROUND_NS (50 * NS_PER_MS)
#define ROUND_COST_SHARE 100
#define PACED_COST_SHARE 2000
#define QUEUE_ROUNDS 20

/* One Java thread, for as long as the capture lasts. */
struct party {
	uint32_t tid;
	uint32_t lock_span;   /* its latest samples as a waiter, or TABLE_NONE */
	uint32_t holder_span; /* likewise */

	/* As it was seen in this round, if anything asked. */
	uint32_t round;
	struct sample seen;
};

struct holders {
	bool is_wanted;
	bool has_cycle;
	uint32_t round;
	uint32_t dumps; /* that have been followed by a round */
	int64_t next_ns;
	int64_t from_ns; /* this round stands for the time from here, in the capture's time */
	int64_t to_ns;
	struct table parties;
	struct roster roster;
};

static int64_t last_round_ns(const struct run *run)
{
	return run->request->pulse
		       ? run->request->duration_ns
		       : MAX(run_signal_ns(run, PROFILE_WALL), run_signal_ns(run, PROFILE_LOCK));
}

/* The row lasts until the next call. */
static struct party *party_at(struct holders *holders, const struct place *place)
{
	struct party fresh = {place->tid, TABLE_NONE, TABLE_NONE, .round = 0};
	return table_row(&holders->parties, table_intern(&holders->parties, &fresh));
}

/* party_at, with the thread's name, state and stack read, once in a round. */
static struct party *meet(struct holders *holders, struct run *run, const struct place *place)
{
	struct observer *observer = &run->observer;
	const struct vm_thread *thread = table_row(&holders->roster.threads, place->index);
	struct party *party = party_at(holders, place);
	if (!party || party->round == holders->round)
		return party;

	/* Under ZGC a name can be trusted only if the kernel's agrees with it. */
	struct thread_object object;
	threads_read_object(&observer->objects, thread, "", &object);
	string_id name = object.name && observer->objects.zgc.kind == ZGC_NONE
				 ? object.name
				 : run_thread_name(run, party->tid, "");
	party->round = holders->round;
	party->seen = (struct sample){.thread = model_intern_thread(run->model, name, party->tid),
				      .state = STATE_RUNNABLE};
	if (object.status)
		party->seen.state = (uint8_t)drafting_state(object.status);
	if (observer_walk_if_still(observer, thread, 0))
		party->seen.stack = stack_reader_stack(&run->stacks, NULL);
	return party;
}

/* Extends the sample at `*span` if it is of the last round and says the same, or adds another. */
static void note(struct holders *holders, struct run *run, uint32_t *span, struct sample seen)
{
	struct sample *last = table_row(&run->model->samples, *span);
	if (!last || last->time_ns + last->span_ns != holders->from_ns ||
	    last->stack != seen.stack || last->thread != seen.thread || last->state != seen.state ||
	    last->subject != seen.subject) {
		seen.time_ns = holders->from_ns;
		*span = model_add_sample(run->model, &seen);
		last = table_row(&run->model->samples, *span);
	}
	if (last) {
		last->weight = last->span_ns = holders->to_ns - last->time_ns;
		last->count++;
	}
}

static void note_holder(struct holders *holders, struct run *run, const struct place *place)
{
	const struct awaited *awaited = &place->awaited;
	const struct place *holding = roster_place_of(&holders->roster, awaited->holder);
	const struct party *holder = holding ? meet(holders, run, holding) : NULL;
	if (!holder)
		return;
	struct sample seen = holder->seen;
	struct party *waiter = party_at(holders, place);
	if (!waiter)
		return;
	seen.profile = PROFILE_HOLDER;
	seen.subject = awaited->class_name;
	seen.waiter = waiter->tid;
	note(holders, run, &waiter->holder_span, seen);
}

/* Waits for monitors are the agent's to report, if there is one and it can see them. */
static void note_wait(struct holders *holders, struct run *run, const struct place *place)
{
	const struct awaited *awaited = &place->awaited;
	const struct vm_thread *thread = table_row(&holders->roster.threads, place->index);
	bool is_monitor = awaited->kind == AWAITED_MONITOR;
	bool is_ours = awaited->kind == AWAITED_LOCK ||
		       (is_monitor && (run->agent == AGENT_ABSENT || run->lacks_monitor_events));
	bool is_pinned = is_monitor && thread->virtual_object;
	struct party *waiter = is_ours || is_pinned ? meet(holders, run, place) : NULL;
	if (!waiter || !waiter->seen.stack)
		return;
	struct sample seen = waiter->seen;
	seen.profile = PROFILE_LOCK;
	seen.subject = awaited->class_name;
	if (is_ours)
		note(holders, run, &waiter->lock_span, seen);
	else
		virtual_waits_note_pinned(
			&run->virtual_waits,
			threads_java_id(&run->observer.objects, thread->virtual_object), &seen);
}

/* Each executor's queue is recorded once, under the first of its threads. */
static void note_queues(struct holders *holders, struct run *run)
{
	AUTO_TABLE struct table executors =
		table_of(sizeof(uint64_t), sizeof(uint64_t), JAVA_THREADS_MAX);
	int64_t all = 0;
	const struct place *place;
	memory_begin_pass(&run->target.memory);
	for (uint32_t i = 0; (place = table_row(&holders->roster.places, i)); i++) {
		uint64_t executor = 0;
		uint32_t known = executors.count;
		uint32_t queued = waits_queued_tasks(
			&run->observer.objects, table_row(&holders->roster.threads, i), &executor);
		if (!executor || table_intern(&executors, &executor) != known)
			continue;

		/* A queue can grow while all of its workers stand still. */
		movers_add(&run->movers, place->tid);
		const struct party *worker = queued ? meet(holders, run, place) : NULL;
		if (!worker)
			continue;
		model_add_point(run->model, METRIC_QUEUED_TASKS, worker->seen.thread,
				holders->to_ns, queued);
		all += queued;
	}
	memory_end_pass(&run->target.memory);
	model_add_point(run->model, METRIC_QUEUED_TASKS, 0, holders->to_ns, all);
}

static void take_round(struct holders *holders, struct run *run, int64_t time_ns)
{
	holders->from_ns = holders->to_ns;
	holders->to_ns = time_ns;
	holders->round++;
	bool had_baseline = holders->roster.has_baseline;
	roster_read(&holders->roster, run, time_ns);
	run->pulse.blocked = 0;
	bool takes_waits = holders->from_ns < run_signal_ns(run, PROFILE_LOCK);
	run->virtual_waits.rounds += takes_waits;
	const struct place *place;
	for (uint32_t i = 0; (place = table_row(&holders->roster.places, i)); i++) {
		if (run_signal_ns(run, PROFILE_WALL) || run_signal_ns(run, PROFILE_LOCK) ||
		    !run->request->pulse)
			note_holder(holders, run, place);
		if (takes_waits)
			note_wait(holders, run, place);
		run->pulse.blocked += roster_waits_for_lock(place);
	}

	/* The JVM runs on during a round, which can therefore see a cycle that never was. */
	bool had_cycle = holders->has_cycle;
	holders->has_cycle = roster_has_deadlock(&holders->roster);
	run->pulse.deadlocked = holders->has_cycle && !had_cycle ? -1 : holders->has_cycle;
	if (holders->round % QUEUE_ROUNDS == 1 || holders->dumps || run_is_over(run) ||
	    had_baseline != holders->roster.has_baseline)
		note_queues(holders, run);
}

static void begin(void *state, struct run *run)
{
	struct holders *holders = state;
	*holders = (struct holders){
		.is_wanted = last_round_ns(run) > 0,
		.parties = table_of(sizeof(struct party), sizeof(uint32_t), THREADS_MAX_ROWS),
	};
	roster_init(&holders->roster);
}

static bool has_parked_for_an_owner(const struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_lock *lock =
			model_awaited_lock(model, model_dump_thread(model, dump, i));
		const char *class = lock && lock->kind == LOCK_PARKED_ON
					    ? model_text(model, lock->class_name)
					    : "";
		if (strstr(class, ".locks.Reentrant") || text_ends_with(class, "FutureTask"))
			return true;
	}
	return false;
}

/* One round right after a dump stands for the time since it was taken. */
static void follow_dump(struct holders *holders, struct run *run)
{
	if (holders->dumps == model_dump_count(run->model))
		return;
	holders->dumps = model_dump_count(run->model);
	const struct dump *dump = model_last_dump(run->model);
	if (!run->cut.code && has_parked_for_an_owner(run->model, dump) &&
	    run_open_memory(run, &(struct error){0}) == 0) {
		holders->to_ns = dump->time_ns;
		take_round(holders, run, run_time_ns(run));
	}
}

static bool step(void *state, struct run *run)
{
	struct holders *holders = state;
	if (run->request->dump_holders)
		follow_dump(holders, run);
	if (!holders->is_wanted || !run->origin_ns)
		return false;
	int64_t last_ns = last_round_ns(run);
	int64_t time_ns = MIN(run_time_ns(run), last_ns), began_ns = clock_own_cpu_ns();
	holders->is_wanted = !run_is_over(run) && time_ns < last_ns;
	if (holders->is_wanted && movers_are_coming(&run->movers, time_ns))
		return false;
	if (run->cut.code != ERROR_GONE &&
	    (!holders->is_wanted || run->now_ns >= holders->next_ns)) {
		if (run_open_memory(run, &(struct error){0}) == 0)
			take_round(holders, run, time_ns);

		/* The first round fills the caches. */
		int64_t cost_ns = holders->round > 1 ? clock_own_cpu_ns() - began_ns : 0;
		int64_t share = run->request->pace_ns ? PACED_COST_SHARE : ROUND_COST_SHARE;
		int64_t gap_ns = MAX(MAX(run->request->pace_ns, cost_ns * share), ROUND_NS);
		holders->next_ns = run->now_ns + gap_ns / 2 + clock_jitter_ns(run->now_ns, gap_ns);
	}

	/* Wall-clock samples wake the loop often enough, and a wake-up costs more than a round. */
	if (holders->is_wanted && (run->request->pace_ns || !movers_at(&run->movers, time_ns)))
		waiting_until(&run->waiting, holders->next_ns);
	return false;
}

static void finish(void *state, struct run *run)
{
	struct holders *holders = state;
	struct model *model = run->model;
	if (holders->round) {
		lending_fill_in(model);
		struct profile profile = {.taken = true,
					  .engine = model_intern(model, STRING_OWN, "outside"),
					  .interval = holders->to_ns / holders->round,
					  .duration_ns = holders->to_ns,
					  .lost = model->profiles[PROFILE_HOLDER].lost};
		model->profiles[PROFILE_HOLDER] = profile;
		profile.duration_ns = MIN(profile.duration_ns, run_signal_ns(run, PROFILE_LOCK));
		if (profile.duration_ns && !model->profiles[PROFILE_LOCK].taken)
			model->profiles[PROFILE_LOCK] = profile;
	}
	table_deinit(&holders->parties);
	roster_deinit(&holders->roster);
}

const struct collector holders_collector = {sizeof(struct holders), begin, step, finish};
