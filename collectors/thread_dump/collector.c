#include "collectors/thread_dump/collector.h"

#include <sys/param.h>

#include "collectors/thread_dump/cost.h"
#include "collectors/thread_dump/from_memory.h"
#include "collectors/thread_dump/hang_diagnosis.h"
#include "collectors/thread_dump/reply.h"
#include "collectors/vthreads/list.h"

/* If the JVM has not answered by then, its threads' CPU time is measured to find out why. */
#define DIAGNOSE_AFTER_NS (1200 * NS_PER_MS)
#define DIAGNOSE_FOR_NS (300 * NS_PER_MS)

/* The total wait if it is busy with a VM operation, and if there is no other way to its stacks. */
#define VM_OPERATION_TIMEOUT_NS (30 * NS_PER_SECOND)
#define NO_FALLBACK_TIMEOUT_NS (4 * NS_PER_SECOND)

/* The last dump of a timed capture is taken this long before its end. */
#define END_MARGIN_NS (100 * NS_PER_MS)

#define RESUME_POLL_NS (5 * NS_PER_MS)
#define ZONE_STEP_SECONDS 900

enum dump_state {
	DUMP_NOT_DUE,
	DUMP_BEHIND_AGENT_START, /* the agent has neither started nor failed yet */
	DUMP_WAITING_FOR_ATTACH,
	DUMP_WAITING_FOR_AGENT,
	DUMP_WAITING_FOR_RESUME, /* the JVM is at a safepoint, or stopped */
	DUMP_READING_MEMORY,
	DUMP_LISTING_VTHREADS,
};

struct dump_collector {
	enum dump_state state;
	uint32_t attempted;
	int64_t delay_ns;      /* of the whole series */
	int64_t longest_ns;    /* that the JVM took for one */
	bool only_reads;       /* the JVM is not asked again */
	struct error why_read; /* has no code if reading the memory is the default */
	bool misses_vthreads;

	/* The current dump. */
	int64_t asked_ns;
	int64_t safepoints_before; /* the JVM's count, which goes up when a safepoint begins */
	uint32_t dumps_before;
	bool is_fallback; /* it is read from memory because the JVM did not give it */
	struct attach_call call;
	struct memory_dump reading;
	struct vthread_list listing;
	bool is_diagnosing;
	struct hang_diagnosis hang;

	enum outcome_status status;
	struct error warning;
};

/* Keeps the worst outcome, and among equally bad ones the first. */
static void note_outcome(struct dump_collector *dumps, enum outcome_status status,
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

static void store_thread_names(struct capture_session *session)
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
	attach_call_end(&dumps->call);
	session->agent.dump = AGENT_DUMP_NONE;
	dumps->state = DUMP_NOT_DUE;
	dumps->is_diagnosing = false;
	session_wake(session);
}

static void end_dump(struct dump_collector *dumps, struct capture_session *session)
{
	stop_waiting(dumps, session);
	memory_dump_deinit(&dumps->reading);

	/* After a late dump, the next would be too soon to show which threads make no progress. */
	int64_t late_ns = session->now_ns - due_ns(dumps, session);
	if (session->request->mode == CAPTURE_THREAD_DUMPS &&
	    late_ns > session->request->dump_every_ns / 2)
		dumps->delay_ns += late_ns;
	dumps->attempted++;
	dumps->dumps_before = model_dump_count(session->model);
	dumps->is_fallback = false;
}

static void note_missing_virtual_threads(struct dump_collector *dumps,
					 const struct capture_session *session, struct error *why)
{
	dumps->misses_vthreads = true;
	error_prefix(why, "unmounted virtual threads are missing");
	bool is_expected = session->request->mode == CAPTURE_THREAD_DUMPS && !dumps->is_fallback;
	note_outcome(dumps, is_expected ? OUTCOME_PARTIAL : OUTCOME_OK, why);
}

static void begin_listing(struct dump_collector *dumps, struct capture_session *session)
{
	struct error err;
	if (!vthread_list_is_needed(session))
		vthread_waits_note_listing(&session->vthread_waits, session->model,
					   session_time_ns(session));
	else if (vthread_list_begin(&dumps->listing, session, &err) < 0)
		note_missing_virtual_threads(dumps, session, &err);
	else
		dumps->state = DUMP_LISTING_VTHREADS;
}

/* The JVM's dumps have its local time and ours have UTC. A series must use one of them. */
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

/* The platform threads have been recorded. The virtual threads may follow. */
static void on_dump_taken(struct dump_collector *dumps, struct capture_session *session)
{
	stop_waiting(dumps, session);
	store_thread_names(session);
	keep_time_zone(session->model);

	/* Listing them takes time, so a timed capture does it only for its first dumps. */
	uint32_t taken = model_dump_count(session->model);
	bool lists_virtual = taken > dumps->dumps_before &&
			     (session->request->mode == CAPTURE_THREAD_DUMPS || taken == 1 ||
			      (taken == 2 && session->request->dumps > 2));
	if (lists_virtual)
		begin_listing(dumps, session);
	if (dumps->state != DUMP_LISTING_VTHREADS)
		end_dump(dumps, session);
}

static void end_listing(struct dump_collector *dumps, struct capture_session *session)
{
	struct error err;

	/* Next to a complete list, a partial one would look as if threads had ended. */
	if (vthread_list_end(&dumps->listing, !session->vthread_waits.listings.count, &err) < 0)
		note_missing_virtual_threads(dumps, session, &err);
	else
		vthread_waits_note_listing(&session->vthread_waits, session->model,
					   session_time_ns(session));
	vthread_list_deinit(&dumps->listing);
	end_dump(dumps, session);
}

static void begin_reading(struct dump_collector *dumps, struct capture_session *session,
			  bool is_fallback)
{
	stop_waiting(dumps, session);
	dumps->is_fallback = is_fallback;
	dumps->state = DUMP_READING_MEMORY;
	memory_dump_begin(&dumps->reading, session, is_fallback);
}

/* `why` is the reason why the JVM did not give the dump itself. */
static void fall_back(struct dump_collector *dumps, struct capture_session *session,
		      const struct error *why)
{
	dumps->why_read = *why;
	begin_reading(dumps, session, true);
}

/* Combines why the dump was read from memory with what it lacks. */
static void note_read_outcome(struct dump_collector *dumps, const struct capture_session *session,
			      struct error why_read, const struct error *why_incomplete)
{
	const struct collect_request *request = session->request;
	if (!why_incomplete->code) {
		if (!request->outside && dumps->why_read.code)
			error_prefix(&why_read, "read from outside");
		bool was_refused = request->forces_attach && !dumps->is_fallback;
		note_outcome(dumps, was_refused ? OUTCOME_PARTIAL : OUTCOME_OK, &why_read);
		return;
	}
	struct error warning = *why_incomplete;
	if (!request->outside && dumps->why_read.code) {
		bool keeps_next =
			*why_incomplete->next && (dumps->is_fallback || session->reader.is_open);
		error_set(&warning, dumps->why_read.code,
			  keeps_next ? why_incomplete->next : dumps->why_read.next, "%s; and %s",
			  why_read.message, why_incomplete->message);
	}
	note_outcome(dumps, OUTCOME_PARTIAL, &warning);
}

static void end_reading(struct dump_collector *dumps, struct capture_session *session)
{
	struct error why_incomplete, why_read = dumps->why_read;
	uint32_t blocking_tid = memory_dump_end(&dumps->reading, &why_incomplete);
	if (blocking_tid) {
		dumps->hang.kind = HANG_SAFEPOINT;
		dumps->hang.is_certain = true;
		dumps->hang.busy_threads[0].tid = blocking_tid;
		hang_diagnosis_explain(&dumps->hang, &why_read);
	}
	if (why_incomplete.code || blocking_tid || !session->request->outside)
		note_read_outcome(dumps, session, why_read, &why_incomplete);
	on_dump_taken(dumps, session);
}

static void check_pause_budget(struct dump_collector *dumps, struct capture_session *session,
			       int64_t took_ns)
{
	dumps->longest_ns = MAX(dumps->longest_ns, took_ns);
	if (took_ns <= session->request->pause_budget_ns ||
	    dumps->attempted + 1 >= session->request->dumps)
		return;
	dumps->only_reads = true;
	error_set(&dumps->why_read, ERROR_LIMIT, "raise budgets.pause in the policy",
		  "a thread dump took %.0f ms, more than the pause budget, so the JVM was not "
		  "asked again",
		  (double)took_ns / 1e6);
}

static void parse_reply(struct dump_collector *dumps, struct capture_session *session)
{
	size_t length;
	const char *text = attach_reply(&dumps->call, &length);
	int64_t took_ns = dumps->call.answered_ns - dumps->call.sent_ns;
	struct error err;
	session_raise_level(session, LEVEL_ATTACH);
	if (reply_parse(&session->target, text, length,
			MAX(dumps->call.sent_ns - session->origin_ns, 0), session->raw, &err) < 0) {
		fall_back(dumps, session, &err);
		return;
	}
	check_pause_budget(dumps, session, took_ns);
	on_dump_taken(dumps, session);
}

static bool is_worth_waiting(const struct dump_collector *dumps,
			     const struct capture_session *session)
{
	if (session_is_over(session))
		return false;
	int64_t waited_ns = session->now_ns - dumps->asked_ns;
	if (dumps->hang.kind == HANG_VM_OPERATION ||
	    (session->request->forces_attach && dumps->hang.kind == HANG_SILENT &&
	     is_at_safepoint(session)))
		return waited_ns < VM_OPERATION_TIMEOUT_NS;
	return session->plan.why_no_memory.code && !session->reader.is_open &&
	       waited_ns < NO_FALLBACK_TIMEOUT_NS;
}

static int64_t count_safepoints(const struct capture_session *session)
{
	return perfdata_read_number(&session->target.perfdata, "sun.rt.safepoints");
}

static void check_for_hang(struct dump_collector *dumps, struct capture_session *session)
{
	int64_t next_ns = dumps->is_diagnosing ? dumps->hang.started_ns + DIAGNOSE_FOR_NS
					       : dumps->asked_ns + DIAGNOSE_AFTER_NS;
	if (session->now_ns < next_ns) {
		poll_set_add_deadline(&session->polls, next_ns);
		return;
	}
	if (dumps->is_diagnosing)
		hang_diagnosis_finish(&dumps->hang, session);
	if (!dumps->is_diagnosing || is_worth_waiting(dumps, session)) {
		dumps->is_diagnosing = true;
		hang_diagnosis_start(&dumps->hang, session);
		poll_set_add_deadline(&session->polls, dumps->hang.started_ns + DIAGNOSE_FOR_NS);
		return;
	}

	struct error why;
	dumps->hang.came_after_request = count_safepoints(session) > dumps->safepoints_before;
	if (dumps->hang.came_after_request)
		dumps->longest_ns = MAX(dumps->longest_ns, session->now_ns - dumps->asked_ns);
	hang_diagnosis_explain(&dumps->hang, &why);
	session->is_hung = true;
	fall_back(dumps, session, &why);
}

/* Whether to read the memory instead of asking the JVM. Sets `why_read` if users should know. */
static bool is_better_read(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->only_reads)
		return true;
	bool can_read = session_open_memory(session, &(struct error){0}) == 0;
	bool sees_running = session_samples_running_threads(session) ||
			    (!session->plan.why_no_memory.code && !session->reader.was_refused);
	if (can_read && sees_running && session->request->mode != CAPTURE_THREAD_DUMPS)
		return true;
	struct dump_cost cost = dump_cost_estimate(session);
	dumps->only_reads = dump_cost_check_budget(&cost, session, &dumps->why_read) < 0 ||
			    (can_read && !session->request->forces_attach &&
			     dump_cost_check_small(&cost, &dumps->why_read) < 0);
	return dumps->only_reads;
}

static bool is_paused(struct capture_session *session)
{
	return is_at_safepoint(session) || target_is_stopped(&session->target);
}

/* Waits for the current pause to end, so that one which does not end is noticed. */
static void read_when_resumed(struct dump_collector *dumps, struct capture_session *session)
{
	if (is_paused(session) && count_safepoints(session) == dumps->safepoints_before)
		poll_set_add_deadline(&session->polls, session->now_ns + RESUME_POLL_NS);
	else
		begin_reading(dumps, session, false);
}

static void choose_source(struct dump_collector *dumps, struct capture_session *session)
{
	bool can_attach = !session->plan.why_no_attach.code;
	bool can_ask =
		can_attach || (session->agent.phase == AGENT_RUNNING && session->agent.can_dump);
	if (session->is_hung && session->agent.phase != AGENT_RUNNING) {
		struct error why;
		hang_diagnosis_explain(&dumps->hang, &why);
		fall_back(dumps, session, &why);
	} else if (session->agent.phase == AGENT_STARTING) {
		dumps->asked_ns = session->started_ns; /* the wait for the agent counts */
		dumps->state = DUMP_BEHIND_AGENT_START;
	} else if (!can_ask && !session_has_agent(session)) {
		fall_back(dumps, session, &session->plan.why_no_attach);
	} else if (is_better_read(dumps, session) || !can_ask) {
		dumps->safepoints_before = count_safepoints(session);
		dumps->state = DUMP_WAITING_FOR_RESUME;
	} else if (can_attach) {
		attach_submit(&session->attach, &dumps->call, "threaddump",
			      session->request->dump_locks ? "-l" : "", "", "");
		dumps->state = DUMP_WAITING_FOR_ATTACH;
	} else {
		session->agent.dump = AGENT_DUMP_WANTED;
		dumps->state = DUMP_WAITING_FOR_AGENT;
		session_wake(session);
	}
}

static void start_dump_when_due(struct dump_collector *dumps, struct capture_session *session)
{
	if (session->now_ns < due_ns(dumps, session)) {
		poll_set_add_deadline(&session->polls, due_ns(dumps, session));
		return;
	}
	dumps->asked_ns = session->now_ns;
	if (dumps->attempted)
		dumps->safepoints_before = count_safepoints(session);
	choose_source(dumps, session);
}

static void check_call(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->call.state == ATTACH_ANSWERED) {
		parse_reply(dumps, session);
	} else if (dumps->call.state == ATTACH_FAILED) {
		fall_back(dumps, session, &dumps->call.failure);
	} else if (dumps->call.state == ATTACH_QUEUED) {
		/* The JVM has not been asked yet, and the call in front has its own timeout. */
		dumps->asked_ns = session->now_ns;
		dumps->safepoints_before = count_safepoints(session);
	}
}

static bool is_waiting_for_jvm(enum dump_state state)
{
	return state >= DUMP_BEHIND_AGENT_START && state <= DUMP_WAITING_FOR_RESUME;
}

static void advance(struct dump_collector *dumps, struct capture_session *session)
{
	if (dumps->state == DUMP_NOT_DUE)
		start_dump_when_due(dumps, session);
	else if (dumps->state == DUMP_BEHIND_AGENT_START)
		choose_source(dumps, session);

	if (dumps->state == DUMP_WAITING_FOR_RESUME)
		read_when_resumed(dumps, session);
	if (dumps->state == DUMP_WAITING_FOR_ATTACH)
		check_call(dumps, session);
	else if (dumps->state == DUMP_WAITING_FOR_AGENT && session->agent.dump == AGENT_DUMP_NONE)
		on_dump_taken(dumps, session);
	else if (dumps->state == DUMP_READING_MEMORY && !memory_dump_step(&dumps->reading))
		end_reading(dumps, session);
	if (is_waiting_for_jvm(dumps->state))
		check_for_hang(dumps, session);
}

static void begin(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	dumps->safepoints_before = count_safepoints(session);
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	if (dumps->state == DUMP_LISTING_VTHREADS &&
	    (session_is_over(session) || !vthread_list_step(&dumps->listing)))
		end_listing(dumps, session);
	if (session->early_end.code && dumps->state != DUMP_NOT_DUE)
		end_dump(dumps, session);
	if (session->early_end.code || dumps->attempted >= session->request->dumps)
		return COLLECTOR_IDLE;
	if (session->origin_ns)
		advance(dumps, session);
	bool is_first_undecided = !dumps->attempted && (dumps->state == DUMP_NOT_DUE ||
							is_waiting_for_jvm(dumps->state));
	return is_first_undecided ? COLLECTOR_STARTING : COLLECTOR_COLLECTING;
}

static void finish(void *state, struct capture_session *session)
{
	struct dump_collector *dumps = state;
	if (session->is_hung && !dumps->hang.is_certain)
		hang_diagnosis_record(&dumps->hang, session);
	hang_diagnosis_cancel_trigger(session);
	if (dumps->misses_vthreads && !session->vthread_waits.listings.count)
		model_set_number(session->model, FACT_VIRTUAL_UNLISTED, true);
	if (dumps->longest_ns)
		model_set_number(session->model, FACT_LONGEST_DUMP_NS, dumps->longest_ns);
	if (model_dump_count(session->model) < session->request->dumps)
		dumps->status = MAX(dumps->status, OUTCOME_PARTIAL);
	if (session->request->dumps)
		session_add_outcome(session, "dumps", dumps->status, &dumps->warning);
	attach_call_end(&dumps->call);
	hang_diagnosis_deinit(&dumps->hang);
	memory_dump_deinit(&dumps->reading);
	vthread_list_deinit(&dumps->listing);
}

const struct collector thread_dump_collector = {.state_bytes = sizeof(struct dump_collector),
						.begin = begin,
						.step = step,
						.finish = finish};
