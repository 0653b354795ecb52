#include "collectors/thread_dump/collector.h"

#include <sys/param.h>

#include "collectors/thread_dump/cost.h"
#include "collectors/thread_dump/from_memory.h"
#include "collectors/thread_dump/hang_diagnosis.h"
#include "collectors/thread_dump/reply.h"
#include "collectors/vthreads/list.h"

/* A JVM that has not answered by then is watched for a moment, to see why. */
#define WATCH_AFTER_NS (1200 * NS_PER_MS)
#define WATCH_NS (300 * NS_PER_MS)

/* How long to wait in all: if it is at work, and if there is no other way to its stacks. */
#define WORKING_PATIENCE_NS (30 * NS_PER_SECOND)
#define LAST_RESORT_PATIENCE_NS (4 * NS_PER_SECOND)

/* The last dump of a timed capture is taken this long before its end. */
#define END_MARGIN_NS (100 * NS_PER_MS)

#define RESUMPTION_POLL_NS (5 * NS_PER_MS)
#define ZONE_STEP_SECONDS 900

enum awaited {
	AWAIT_NOTHING,
	AWAIT_ATTACH,
	AWAIT_RESUMPTION, /* of a JVM that is at a safepoint, or stopped */
	AWAIT_READING,
	AWAIT_VIRTUAL,
	AWAIT_AGENT,
	AWAIT_TURN
};

struct series {
	uint32_t attempted;
	enum awaited awaited;
	int64_t asked_ns;
	int64_t delay_ns; /* of the whole series */
	int64_t longest_ns;
	int64_t safepoints_before; /* before the JVM was asked; the count goes up as one begins */
	uint32_t dumps_before;
	bool misses_virtual;
	bool keeps_reading; /* the JVM is not asked again */
	struct outside_dump reading;
	struct error why_read; /* no code where reading is the rule */
	bool is_fallback;      /* the newest dump was read because the JVM would not give it */
	struct virtual_listing listing;

	bool watching;
	bool stalled; /* the JVM has failed to answer, and is not asked again */
	struct stall stall;

	enum outcome_status status;
	struct error remark;
};

/* The first of the worst things that happened is the one to tell. */
static void note(struct series *series, enum outcome_status status, const struct error *remark)
{
	if (status > series->status || (status == series->status && !series->remark.code)) {
		series->status = status;
		series->remark = *remark;
	}
}

static int64_t due_ns(const struct series *series, const struct run *run)
{
	const struct collect_request *request = run->request;
	int64_t gap_ns = request->dump_every_ns;
	if (!gap_ns && request->dumps > 1)
		gap_ns = MAX(request->duration_ns - END_MARGIN_NS, 0) / (request->dumps - 1);
	return run->origin_ns + series->delay_ns + series->attempted * gap_ns;
}

static bool is_at_safepoint(const struct run *run)
{
	enum safepoint_state state = observer_safepoint_state(&run->observer);
	return state != SAFEPOINT_NONE && state != SAFEPOINT_UNKNOWN;
}

static void learn_names(struct run *run)
{
	const struct dump *dump = model_last_dump(run->model);
	for (uint32_t i = 0; dump && i < dump->thread_count; i++) {
		const struct thread *thread =
			model_thread(run->model, model_dump_thread(run->model, dump, i)->thread);
		run_learn_name(run, thread->tid, thread->name);
	}
}

static void stop_waiting(struct series *series, struct run *run)
{
	if (series->awaited == AWAIT_ATTACH)
		attach_end(&run->attach);
	run->agent_dumps_done = run->agent_dumps_asked;
	run->has_tried_a_dump = true;
	series->awaited = AWAIT_NOTHING;
	series->watching = false;
	waiting_until(&run->waiting, run->now_ns);
}

static void conclude(struct series *series, struct run *run)
{
	stop_waiting(series, run);
	outside_dump_deinit(&series->reading);

	/* Dumps that caught up with their times would be too close to show who has not moved. */
	int64_t late_ns = run->now_ns - due_ns(series, run);
	if (run->request->dumps_only && late_ns > run->request->dump_every_ns / 2)
		series->delay_ns += late_ns;
	series->attempted++;
	series->dumps_before = model_dump_count(run->model);
	series->is_fallback = false;
}

static void note_missing_virtual_threads(struct series *series, const struct run *run,
					 struct error *why)
{
	series->misses_virtual = true;
	error_prefix(why, "unmounted virtual threads are missing");
	bool is_promised = run->request->dumps_only && !series->is_fallback;
	note(series, is_promised ? OUTCOME_PARTIAL : OUTCOME_OK, why);
}

static void begin_listing(struct series *series, struct run *run)
{
	struct error err;
	if (!virtual_threads_in_use(run))
		virtual_waits_note_listing(&run->virtual_waits, run->model, run_time_ns(run));
	else if (virtual_listing_begin(&series->listing, run, &err) < 0)
		note_missing_virtual_threads(series, run, &err);
	else
		series->awaited = AWAIT_VIRTUAL;
}

/* The JVM stamps its dumps in its own zone, and jdiag in UTC. */
static void keep_time_zone(struct model *model)
{
	struct dump *dump = model_last_dump(model);
	if (model_dump_count(model) < 2)
		return;
	const struct dump *first = model_dump(model, 0);
	int64_t expected = first->local_seconds + (dump->time_ns - first->time_ns) / NS_PER_SECOND;
	if (llabs(dump->local_seconds - expected) > ZONE_STEP_SECONDS / 2)
		dump->local_seconds = expected;
}

/* For when the dump is there, or will not come. Its virtual threads may be yet to follow. */
static void receive(struct series *series, struct run *run)
{
	stop_waiting(series, run);
	learn_names(run);
	keep_time_zone(run->model);

	/* Listing them takes time, which the last dump of a capture does not have. */
	uint32_t taken = model_dump_count(run->model);
	bool lists_virtual =
		taken > series->dumps_before &&
		(run->request->dumps_only || taken == 1 || (taken == 2 && run->request->dumps > 2));
	if (lists_virtual)
		begin_listing(series, run);
	if (series->awaited != AWAIT_VIRTUAL)
		conclude(series, run);
}

static void end_listing(struct series *series, struct run *run)
{
	struct error err;

	/* Beside a whole list, a part of one would read as if the other threads had ended. */
	if (virtual_listing_end(&series->listing, !run->virtual_waits.listings.count, &err) < 0)
		note_missing_virtual_threads(series, run, &err);
	else
		virtual_waits_note_listing(&run->virtual_waits, run->model, run_time_ns(run));
	virtual_listing_deinit(&series->listing);
	conclude(series, run);
}

static void begin_reading(struct series *series, struct run *run, bool is_fallback)
{
	stop_waiting(series, run);
	series->is_fallback = is_fallback;
	series->awaited = AWAIT_READING;
	outside_dump_begin(&series->reading, run, is_fallback);
}

/* `why` is what kept the JVM itself from giving the dump. */
static void fall_back(struct series *series, struct run *run, const struct error *why)
{
	series->why_read = *why;
	begin_reading(series, run, true);
}

static void end_reading(struct series *series, struct run *run)
{
	const struct error *why = &series->why_read;
	struct error shortfall, remark = *why;
	uint32_t holder = outside_dump_end(&series->reading, &shortfall);
	if (holder) {
		series->stall.kind = STALL_SAFEPOINT;
		series->stall.is_certain = true;
		series->stall.suspects[0].tid = holder;
		stall_explain(&series->stall, &remark);
	}
	if (shortfall.code && (run->request->outside || !why->code))
		remark = shortfall;
	else if (shortfall.code)
		error_set(&remark, why->code,
			  *shortfall.next && (series->is_fallback || run->observer.is_open)
				  ? shortfall.next
				  : why->next,
			  "%s; and %s", remark.message, shortfall.message);
	else if (!run->request->outside && why->code)
		error_prefix(&remark, "read from outside");
	if (shortfall.code || holder || !run->request->outside)
		note(series,
		     shortfall.code || (run->request->insists && !series->is_fallback)
			     ? OUTCOME_PARTIAL
			     : OUTCOME_OK,
		     &remark);
	receive(series, run);
}

static void keep_pause_budget(struct series *series, struct run *run, int64_t took_ns)
{
	series->longest_ns = MAX(series->longest_ns, took_ns);
	if (took_ns <= run->request->pause_budget_ns ||
	    series->attempted + 1 >= run->request->dumps)
		return;
	series->keeps_reading = true;
	error_set(&series->why_read, ERROR_LIMIT, "raise budgets.pause in the policy",
		  "a thread dump took %.0f ms, more than the pause budget, so the JVM was not "
		  "asked again",
		  (double)took_ns / 1e6);
}

static void read_dump(struct series *series, struct run *run)
{
	size_t length;
	const char *text = attach_reply(&run->attach, &length);
	int64_t took_ns = clock_monotonic_ns() - run->attach.sent_ns;
	struct error err;
	run_reach(run, LEVEL_ATTACH);
	if (reply_parse(&run->target, text, length, MAX(run->attach.sent_ns - run->origin_ns, 0),
			run->raw, &err) < 0) {
		fall_back(series, run, &err);
		return;
	}
	keep_pause_budget(series, run, took_ns);
	receive(series, run);
}

static bool is_worth_waiting(const struct series *series, const struct run *run)
{
	if (run->request->duration_ns && run_is_over(run))
		return false;
	int64_t waited_ns = run->now_ns - series->asked_ns;
	if (series->stall.kind == STALL_VM_AT_WORK ||
	    (run->request->insists && series->stall.kind == STALL_SILENT && is_at_safepoint(run)))
		return waited_ns < WORKING_PATIENCE_NS;
	return run->plan.memory_obstacle.code && !run->observer.is_open &&
	       waited_ns < LAST_RESORT_PATIENCE_NS;
}

static int64_t count_safepoints(const struct run *run)
{
	return perfdata_read_number(&run->target.perfdata, "sun.rt.safepoints");
}

static void watch_for_stall(struct series *series, struct run *run)
{
	int64_t next_ns = series->watching ? series->stall.watched_since_ns + WATCH_NS
					   : series->asked_ns + WATCH_AFTER_NS;
	if (run->now_ns < next_ns) {
		waiting_until(&run->waiting, next_ns);
		return;
	}
	if (series->watching)
		stall_judge(&series->stall, run);
	if (!series->watching || is_worth_waiting(series, run)) {
		series->watching = true;
		stall_watch(&series->stall, run);
		waiting_until(&run->waiting, series->stall.watched_since_ns + WATCH_NS);
		return;
	}

	struct error why;
	series->stall.came_after_request = count_safepoints(run) > series->safepoints_before;
	if (series->stall.came_after_request)
		series->longest_ns = MAX(series->longest_ns, run->now_ns - series->asked_ns);
	stall_explain(&series->stall, &why);
	series->stalled = run->is_stalled = true;
	fall_back(series, run, &why);
}

/* Sets `why_read` if it is worth telling. */
static bool is_better_read(struct series *series, struct run *run)
{
	if (series->keeps_reading)
		return true;
	bool can_read = run_open_memory(run, &(struct error){0}) == 0;
	bool sees_running = run_samples_running(run) ||
			    (!run->plan.memory_obstacle.code && !run->observer.was_refused);
	if (can_read && sees_running && !run->request->dumps_only)
		return true;
	struct dump_cost cost = dump_cost_estimate(run);
	series->keeps_reading = dump_cost_check_budget(&cost, run, &series->why_read) < 0 ||
				(can_read && !run->request->insists &&
				 dump_cost_check_small(&cost, &series->why_read) < 0);
	return series->keeps_reading;
}

static bool is_halted(struct run *run)
{
	return is_at_safepoint(run) || run->target.stat.state == 'T';
}

/* A pause that has just begun is waited out, so that one which does not end is noticed. */
static void read_when_resumed(struct series *series, struct run *run)
{
	if (series->awaited != AWAIT_RESUMPTION)
		series->safepoints_before = count_safepoints(run);
	series->awaited = AWAIT_RESUMPTION;
	if (is_halted(run) && count_safepoints(run) == series->safepoints_before)
		waiting_until(&run->waiting, run->now_ns + RESUMPTION_POLL_NS);
	else
		begin_reading(series, run, false);
}

static void ask(struct series *series, struct run *run)
{
	bool can_attach = !run->plan.attach_obstacle.code;
	bool can_ask = can_attach || (run->agent == AGENT_RUNNING && run->agent_can_dump);
	if (series->awaited == AWAIT_NOTHING)
		series->asked_ns = run->now_ns;
	if (series->awaited == AWAIT_NOTHING && series->attempted)
		series->safepoints_before = count_safepoints(run);

	if (series->stalled && run->agent != AGENT_RUNNING) {
		struct error why;
		stall_explain(&series->stall, &why);
		fall_back(series, run, &why);
	} else if (run->agent == AGENT_COMING || run->attach.state != ATTACH_IDLE) {
		/* The JVM has yet to answer about the agent, and that wait counts. */
		series->asked_ns = run->began_ns;
		series->awaited = AWAIT_TURN;
	} else if (!can_ask && !run_has_agent(run)) {
		fall_back(series, run, &run->plan.attach_obstacle);
	} else if (is_better_read(series, run) || !can_ask) {
		read_when_resumed(series, run);
	} else if (can_attach) {
		attach_begin(&run->attach, "threaddump", run->request->dump_locks ? "-l" : "", "",
			     "");
		series->awaited = AWAIT_ATTACH;
	} else {
		run->agent_dumps_asked++;
		series->awaited = AWAIT_AGENT;
		waiting_until(&run->waiting, run->now_ns);
	}
}

static void follow_attach(struct series *series, struct run *run)
{
	enum attach_state state = attach_poll(&run->attach, &run->waiting);
	struct error err = run->attach.failure;
	if (state == ATTACH_ANSWERED)
		read_dump(series, run);
	else if (state == ATTACH_FAILED)
		fall_back(series, run, &err);
}

static void begin(void *state, struct run *run)
{
	struct series *series = state;
	series->safepoints_before = count_safepoints(run);
}

static bool step(void *state, struct run *run)
{
	struct series *series = state;
	if (series->awaited == AWAIT_VIRTUAL) {
		bool is_over = run->cut.code || (run->request->duration_ns && run_is_over(run));
		if (!is_over && virtual_listing_step(&series->listing))
			return true;
		end_listing(series, run);
	}
	if (run->cut.code && series->awaited != AWAIT_NOTHING)
		conclude(series, run);
	if (run->cut.code ||
	    (series->awaited == AWAIT_NOTHING && series->attempted >= run->request->dumps)) {
		if (!run->dumps_finished)
			waiting_until(&run->waiting, run->now_ns);
		run->dumps_finished = true;
		return false;
	}
	if (!run->origin_ns || (run->jfr_is_calling && series->awaited != AWAIT_READING))
		return true;

	if (series->awaited == AWAIT_NOTHING && run->now_ns < due_ns(series, run))
		waiting_until(&run->waiting, due_ns(series, run));
	else if (series->awaited == AWAIT_NOTHING || series->awaited == AWAIT_TURN)
		ask(series, run);
	else if (series->awaited == AWAIT_RESUMPTION)
		read_when_resumed(series, run);

	if (series->awaited == AWAIT_ATTACH)
		follow_attach(series, run);
	else if (series->awaited == AWAIT_AGENT && run->agent_dumps_done == run->agent_dumps_asked)
		receive(series, run);
	else if (series->awaited == AWAIT_READING && !outside_dump_step(&series->reading))
		end_reading(series, run);
	if (series->awaited != AWAIT_NOTHING && series->awaited != AWAIT_VIRTUAL &&
	    series->awaited != AWAIT_READING)
		watch_for_stall(series, run);
	return true;
}

static void finish(void *state, struct run *run)
{
	struct series *series = state;
	if (series->stalled && !series->stall.is_certain)
		stall_record(&series->stall, run);
	stall_withdraw_knock(run);
	if (series->misses_virtual && !run->virtual_waits.listings.count)
		model_set_number(run->model, FACT_VIRTUAL_UNLISTED, true);
	if (series->longest_ns)
		model_set_number(run->model, FACT_LONGEST_DUMP_NS, series->longest_ns);
	if (model_dump_count(run->model) < run->request->dumps)
		series->status = MAX(series->status, OUTCOME_PARTIAL);
	if (run->request->dumps)
		run_add_outcome(run, "dumps", series->status, &series->remark);
	stall_deinit(&series->stall);
	outside_dump_deinit(&series->reading);
	virtual_listing_deinit(&series->listing);
}

const struct collector dumps_collector = {sizeof(struct series), begin, step, finish};
