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

struct dump_collector {
	uint32_t attempted;
	enum awaited awaited;
	int64_t asked_ns;
	int64_t delay_ns; /* of the whole series */
	int64_t longest_ns;
	int64_t safepoints_before; /* before the JVM was asked; the count goes up as one begins */
	uint32_t dumps_before;
	bool misses_virtual;
	bool keeps_reading; /* the JVM is not asked again */
	struct memory_dump reading;
	struct error why_read; /* no code where reading is the rule */
	bool is_fallback;      /* the newest dump was read because the JVM would not give it */
	struct vthread_list listing;

	bool watching;
	bool stalled; /* the JVM has failed to answer, and is not asked again */
	struct hang_diagnosis hang;

	enum outcome_status status;
	struct error warning;
};

/* The first of the worst things that happened is the one to tell. */
static void note(struct dump_collector *dumps, enum outcome_status status,
		 const struct error *warning)
{
	if (status > dumps->status || (status == dumps->status && !dumps->warning.code)) {
		dumps->status = status;
		dumps->warning = *warning;
	}
}

static int64_t due_ns(const struct dump_collector *dumps, const struct capture_session *session)
{
	const struct collect_request *request = session->request;
	int64_t gap_ns = request->dump_every_ns;
	if (!gap_ns && request->dumps > 1)
		gap_ns = MAX(request->duration_ns - END_MARGIN_NS, 0) / (request->dumps - 1);
	return session->origin_ns + dumps->delay_ns + dumps->attempted * gap_ns;
}

static bool is_at_safepoint(const struct capture_session *session)
{
	enum safepoint_state state = thread_reader_safepoint_state(&session->reader);
	return safepoint_is_in_progress(state);
}

static void learn_names(struct capture_session *session)
{
	const struct dump *dump = model_last_dump(session->model);
	for (uint32_t i = 0; dump && i < dump->thread_count; i++) {
		const struct thread *thread = model_thread(
			session->model, model_dump_thread(session->model, dump, i)->thread);
		session_set_thread_name(session, thread->tid, thread->name);
	}
}

static void stop_waiting(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->awaited == AWAIT_ATTACH)
		attach_end(&session->attach);
	session->agent_dumps_done = session->agent_dumps_asked;
	session->has_tried_a_dump = true;
	dumps->awaited = AWAIT_NOTHING;
	dumps->watching = false;
	poll_set_add_deadline(&session->polls, session->now_ns);
}

static void conclude(struct dump_collector *dumps, struct capture_session *session)
{
	stop_waiting(dumps, session);
	memory_dump_deinit(&dumps->reading);

	/* Dumps that caught up with their times would be too close to show who has not moved. */
	int64_t late_ns = session->now_ns - due_ns(dumps, session);
	if (session->request->dumps_only && late_ns > session->request->dump_every_ns / 2)
		dumps->delay_ns += late_ns;
	dumps->attempted++;
	dumps->dumps_before = model_dump_count(session->model);
	dumps->is_fallback = false;
}

static void note_missing_virtual_threads(struct dump_collector *dumps,
					 const struct capture_session *session, struct error *why)
{
	dumps->misses_virtual = true;
	error_prefix(why, "unmounted virtual threads are missing");
	bool is_promised = session->request->dumps_only && !dumps->is_fallback;
	note(dumps, is_promised ? OUTCOME_PARTIAL : OUTCOME_OK, why);
}

static void begin_listing(struct dump_collector *dumps, struct capture_session *session)
{
	struct error err;
	if (!virtual_threads_in_use(session))
		vthread_waits_note_listing(&session->vthread_waits, session->model,
					   session_time_ns(session));
	else if (vthread_list_begin(&dumps->listing, session, &err) < 0)
		note_missing_virtual_threads(dumps, session, &err);
	else
		dumps->awaited = AWAIT_VIRTUAL;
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
static void receive(struct dump_collector *dumps, struct capture_session *session)
{
	stop_waiting(dumps, session);
	learn_names(session);
	keep_time_zone(session->model);

	/* Listing them takes time, which the last dump of a capture does not have. */
	uint32_t taken = model_dump_count(session->model);
	bool lists_virtual =
		taken > dumps->dumps_before && (session->request->dumps_only || taken == 1 ||
						(taken == 2 && session->request->dumps > 2));
	if (lists_virtual)
		begin_listing(dumps, session);
	if (dumps->awaited != AWAIT_VIRTUAL)
		conclude(dumps, session);
}

static void end_listing(struct dump_collector *dumps, struct capture_session *session)
{
	struct error err;

	/* Beside a whole list, a part of one would read as if the other threads had ended. */
	if (vthread_list_end(&dumps->listing, !session->vthread_waits.listings.count, &err) < 0)
		note_missing_virtual_threads(dumps, session, &err);
	else
		vthread_waits_note_listing(&session->vthread_waits, session->model,
					   session_time_ns(session));
	vthread_list_deinit(&dumps->listing);
	conclude(dumps, session);
}

static void begin_reading(struct dump_collector *dumps, struct capture_session *session,
			  bool is_fallback)
{
	stop_waiting(dumps, session);
	dumps->is_fallback = is_fallback;
	dumps->awaited = AWAIT_READING;
	memory_dump_begin(&dumps->reading, session, is_fallback);
}

/* `why` is what kept the JVM itself from giving the dump. */
static void fall_back(struct dump_collector *dumps, struct capture_session *session,
		      const struct error *why)
{
	dumps->why_read = *why;
	begin_reading(dumps, session, true);
}

static void end_reading(struct dump_collector *dumps, struct capture_session *session)
{
	const struct error *why = &dumps->why_read;
	struct error why_incomplete, warning = *why;
	uint32_t holder = memory_dump_end(&dumps->reading, &why_incomplete);
	if (holder) {
		dumps->hang.kind = HANG_SAFEPOINT;
		dumps->hang.is_certain = true;
		dumps->hang.busy_threads[0].tid = holder;
		hang_diagnosis_explain(&dumps->hang, &warning);
	}
	if (why_incomplete.code && (session->request->outside || !why->code))
		warning = why_incomplete;
	else if (why_incomplete.code)
		error_set(&warning, why->code,
			  *why_incomplete.next && (dumps->is_fallback || session->reader.is_open)
				  ? why_incomplete.next
				  : why->next,
			  "%s; and %s", warning.message, why_incomplete.message);
	else if (!session->request->outside && why->code)
		error_prefix(&warning, "read from outside");
	if (why_incomplete.code || holder || !session->request->outside)
		note(dumps,
		     why_incomplete.code || (session->request->forces_attach && !dumps->is_fallback)
			     ? OUTCOME_PARTIAL
			     : OUTCOME_OK,
		     &warning);
	receive(dumps, session);
}

static void keep_pause_budget(struct dump_collector *dumps, struct capture_session *session,
			      int64_t took_ns)
{
	dumps->longest_ns = MAX(dumps->longest_ns, took_ns);
	if (took_ns <= session->request->pause_budget_ns ||
	    dumps->attempted + 1 >= session->request->dumps)
		return;
	dumps->keeps_reading = true;
	error_set(&dumps->why_read, ERROR_LIMIT, "raise budgets.pause in the policy",
		  "a thread dump took %.0f ms, more than the pause budget, so the JVM was not "
		  "asked again",
		  (double)took_ns / 1e6);
}

static void read_dump(struct dump_collector *dumps, struct capture_session *session)
{
	size_t length;
	const char *text = attach_reply(&session->attach, &length);
	int64_t took_ns = clock_monotonic_ns() - session->attach.sent_ns;
	struct error err;
	session_raise_level(session, LEVEL_ATTACH);
	if (reply_parse(&session->target, text, length,
			MAX(session->attach.sent_ns - session->origin_ns, 0), session->raw,
			&err) < 0) {
		fall_back(dumps, session, &err);
		return;
	}
	keep_pause_budget(dumps, session, took_ns);
	receive(dumps, session);
}

static bool is_worth_waiting(const struct dump_collector *dumps,
			     const struct capture_session *session)
{
	if (session->request->duration_ns && session_is_over(session))
		return false;
	int64_t waited_ns = session->now_ns - dumps->asked_ns;
	if (dumps->hang.kind == HANG_VM_OPERATION ||
	    (session->request->forces_attach && dumps->hang.kind == HANG_SILENT &&
	     is_at_safepoint(session)))
		return waited_ns < WORKING_PATIENCE_NS;
	return session->plan.why_no_memory.code && !session->reader.is_open &&
	       waited_ns < LAST_RESORT_PATIENCE_NS;
}

static int64_t count_safepoints(const struct capture_session *session)
{
	return perfdata_read_number(&session->target.perfdata, "sun.rt.safepoints");
}

static void watch_for_stall(struct dump_collector *dumps, struct capture_session *session)
{
	int64_t next_ns = dumps->watching ? dumps->hang.started_ns + WATCH_NS
					  : dumps->asked_ns + WATCH_AFTER_NS;
	if (session->now_ns < next_ns) {
		poll_set_add_deadline(&session->polls, next_ns);
		return;
	}
	if (dumps->watching)
		hang_diagnosis_finish(&dumps->hang, session);
	if (!dumps->watching || is_worth_waiting(dumps, session)) {
		dumps->watching = true;
		hang_diagnosis_start(&dumps->hang, session);
		poll_set_add_deadline(&session->polls, dumps->hang.started_ns + WATCH_NS);
		return;
	}

	struct error why;
	dumps->hang.came_after_request = count_safepoints(session) > dumps->safepoints_before;
	if (dumps->hang.came_after_request)
		dumps->longest_ns = MAX(dumps->longest_ns, session->now_ns - dumps->asked_ns);
	hang_diagnosis_explain(&dumps->hang, &why);
	dumps->stalled = session->is_stalled = true;
	fall_back(dumps, session, &why);
}

/* Sets `why_read` if it is worth telling. */
static bool is_better_read(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->keeps_reading)
		return true;
	bool can_read = session_open_memory(session, &(struct error){0}) == 0;
	bool sees_running = session_samples_running_threads(session) ||
			    (!session->plan.why_no_memory.code && !session->reader.was_refused);
	if (can_read && sees_running && !session->request->dumps_only)
		return true;
	struct dump_cost cost = dump_cost_estimate(session);
	dumps->keeps_reading = dump_cost_check_budget(&cost, session, &dumps->why_read) < 0 ||
			       (can_read && !session->request->forces_attach &&
				dump_cost_check_small(&cost, &dumps->why_read) < 0);
	return dumps->keeps_reading;
}

static bool is_halted(struct capture_session *session)
{
	return is_at_safepoint(session) || session->target.stat.state == 'T';
}

/* A pause that has just begun is waited out, so that one which does not end is noticed. */
static void read_when_resumed(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->awaited != AWAIT_RESUMPTION)
		dumps->safepoints_before = count_safepoints(session);
	dumps->awaited = AWAIT_RESUMPTION;
	if (is_halted(session) && count_safepoints(session) == dumps->safepoints_before)
		poll_set_add_deadline(&session->polls, session->now_ns + RESUMPTION_POLL_NS);
	else
		begin_reading(dumps, session, false);
}

static void ask(struct dump_collector *dumps, struct capture_session *session)
{
	bool can_attach = !session->plan.why_no_attach.code;
	bool can_ask = can_attach || (session->agent == AGENT_RUNNING && session->agent_can_dump);
	if (dumps->awaited == AWAIT_NOTHING)
		dumps->asked_ns = session->now_ns;
	if (dumps->awaited == AWAIT_NOTHING && dumps->attempted)
		dumps->safepoints_before = count_safepoints(session);

	if (dumps->stalled && session->agent != AGENT_RUNNING) {
		struct error why;
		hang_diagnosis_explain(&dumps->hang, &why);
		fall_back(dumps, session, &why);
	} else if (session->agent == AGENT_COMING || session->attach.state != ATTACH_IDLE) {
		/* The JVM has yet to answer about the agent, and that wait counts. */
		dumps->asked_ns = session->started_ns;
		dumps->awaited = AWAIT_TURN;
	} else if (!can_ask && !session_has_agent(session)) {
		fall_back(dumps, session, &session->plan.why_no_attach);
	} else if (is_better_read(dumps, session) || !can_ask) {
		read_when_resumed(dumps, session);
	} else if (can_attach) {
		attach_begin(&session->attach, "threaddump",
			     session->request->dump_locks ? "-l" : "", "", "");
		dumps->awaited = AWAIT_ATTACH;
	} else {
		session->agent_dumps_asked++;
		dumps->awaited = AWAIT_AGENT;
		poll_set_add_deadline(&session->polls, session->now_ns);
	}
}

static void follow_attach(struct dump_collector *dumps, struct capture_session *session)
{
	enum attach_state state = attach_poll(&session->attach, &session->polls);
	struct error err = session->attach.failure;
	if (state == ATTACH_ANSWERED)
		read_dump(dumps, session);
	else if (state == ATTACH_FAILED)
		fall_back(dumps, session, &err);
}

static void begin(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	dumps->safepoints_before = count_safepoints(session);
}

static bool step(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	if (dumps->awaited == AWAIT_VIRTUAL) {
		bool is_over = session->early_end.code ||
			       (session->request->duration_ns && session_is_over(session));
		if (!is_over && vthread_list_step(&dumps->listing))
			return true;
		end_listing(dumps, session);
	}
	if (session->early_end.code && dumps->awaited != AWAIT_NOTHING)
		conclude(dumps, session);
	if (session->early_end.code ||
	    (dumps->awaited == AWAIT_NOTHING && dumps->attempted >= session->request->dumps)) {
		if (!session->dumps_finished)
			poll_set_add_deadline(&session->polls, session->now_ns);
		session->dumps_finished = true;
		return false;
	}
	if (!session->origin_ns || (session->jfr_is_calling && dumps->awaited != AWAIT_READING))
		return true;

	if (dumps->awaited == AWAIT_NOTHING && session->now_ns < due_ns(dumps, session))
		poll_set_add_deadline(&session->polls, due_ns(dumps, session));
	else if (dumps->awaited == AWAIT_NOTHING || dumps->awaited == AWAIT_TURN)
		ask(dumps, session);
	else if (dumps->awaited == AWAIT_RESUMPTION)
		read_when_resumed(dumps, session);

	if (dumps->awaited == AWAIT_ATTACH)
		follow_attach(dumps, session);
	else if (dumps->awaited == AWAIT_AGENT &&
		 session->agent_dumps_done == session->agent_dumps_asked)
		receive(dumps, session);
	else if (dumps->awaited == AWAIT_READING && !memory_dump_step(&dumps->reading))
		end_reading(dumps, session);
	if (dumps->awaited != AWAIT_NOTHING && dumps->awaited != AWAIT_VIRTUAL &&
	    dumps->awaited != AWAIT_READING)
		watch_for_stall(dumps, session);
	return true;
}

static void finish(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	if (dumps->stalled && !dumps->hang.is_certain)
		hang_diagnosis_record(&dumps->hang, session);
	hang_diagnosis_cancel_trigger(session);
	if (dumps->misses_virtual && !session->vthread_waits.listings.count)
		model_set_number(session->model, FACT_VIRTUAL_UNLISTED, true);
	if (dumps->longest_ns)
		model_set_number(session->model, FACT_LONGEST_DUMP_NS, dumps->longest_ns);
	if (model_dump_count(session->model) < session->request->dumps)
		dumps->status = MAX(dumps->status, OUTCOME_PARTIAL);
	if (session->request->dumps)
		session_add_outcome(session, "dumps", dumps->status, &dumps->warning);
	hang_diagnosis_deinit(&dumps->hang);
	memory_dump_deinit(&dumps->reading);
	vthread_list_deinit(&dumps->listing);
}

const struct collector thread_dump_collector = {sizeof(struct dump_collector), begin, step, finish};
