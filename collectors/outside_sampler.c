#include "collectors/outside_sampler.h"

#include <sys/param.h>

#include "collectors/session/dump_builder.h"
#include "collectors/waits/outside_probes.h"

/* Sampling a running thread stops it for a moment, so this is the shortest interval. */
#define INTERVAL_MIN_NS (20 * NS_PER_MS)

/* A round over many threads is done in slices, so that the other collectors get their turn. */
#define SLICE_NS (10 * NS_PER_MS)

/* One for each row of the tasks. */
struct sampled_thread {
	bool is_known;
	int64_t seen_cpu_ns;	/* at the last sample */
	int64_t charged_cpu_ns; /* how much of it is in CPU samples */
	thread_id thread;
	uint32_t span; /* its open wall sample, or TABLE_NONE */
	uint32_t last_cpu_sample;
	struct observed_wait wait; /* the last one of that span, so far */
	int64_t unchanged_from_ns; /* when its CPU time was first read */
};

struct sampler {
	bool started;
	bool stopped;
	struct error why_not;
	int64_t interval_ns;
	int64_t gap_ns;	       /* between the latest rounds, on average */
	int64_t last_round_ns; /* in the capture's time */
	int64_t ended_ns;      /* in the capture's time */
	int64_t next_ns;       /* on the monotonic clock */
	uint32_t rounds;
	bool slowed;
	struct table sampled;

	/* The round that is in progress. */
	bool is_in_round;
	uint32_t next_task;
	int64_t round_ns;	  /* in the capture's time */
	int64_t round_started_ns; /* on the monotonic clock */
	int64_t round_cost_ns;
	int64_t refreshed_ns; /* when all CPU times had been read, in the capture's time */
	struct outside_probes probes;
};

/* How long this sampler is to take a profile. */
static int64_t own_profile_ns(const struct capture_session *session, enum profile_kind kind)
{
	return session_provider(session, kind) == PROVIDER_PERF ? 0
								: session_profile_ns(session, kind);
}

static bool is_needed(const struct capture_session *session)
{
	return session_provider(session, PROFILE_WALL) == PROVIDER_OUTSIDE &&
	       (own_profile_ns(session, PROFILE_CPU) || own_profile_ns(session, PROFILE_WALL));
}

static struct sample *sample_at(struct capture_session *session, uint32_t index)
{
	return table_row(&session->model->samples, index);
}

static void extend_span(struct capture_session *session, const struct sampled_thread *sampled,
			int64_t time_ns)
{
	struct sample *span = sample_at(session, sampled->span);
	if (span)
		span->weight = span->span_ns = MAX(
			MIN(time_ns, session_profile_ns(session, PROFILE_WALL)) - span->time_ns, 0);
}

/* The thread has not run since its last sample. */
static void confirm_wait(struct capture_session *session, struct sampled_thread *sampled,
			 int64_t time_ns)
{
	struct sample *span = sample_at(session, sampled->span);
	int64_t end_ns = session_profile_ns(session, PROFILE_WALL);
	if (!span)
		return;
	extend_span(session, sampled, time_ns);
	span->count += time_ns < end_ns;
	sampled->wait.is_confirmed = true;
	sampled->wait.unbroken_ns = MIN(time_ns, end_ns) - sampled->unchanged_from_ns;
}

static void end_wait(struct capture_session *session, struct sampled_thread *sampled,
		     int64_t time_ns, bool is_last)
{
	struct sample *span = sample_at(session, sampled->span);
	if (!span)
		return;
	extend_span(session, sampled, time_ns);
	sampled->wait.tid = model_thread(session->model, span->thread)->tid;
	sampled->wait.to_ns = span->time_ns + span->span_ns;
	sampled->wait.is_last = is_last;
	wait_log_add(&session->waits, span, &sampled->wait);
}

static void note_wall(struct capture_session *session, struct sampled_thread *sampled,
		      struct sample seen)
{
	struct sample *span = sample_at(session, sampled->span);
	bool is_over = seen.time_ns >= session_profile_ns(session, PROFILE_WALL);
	end_wait(session, sampled, seen.time_ns, is_over);
	sampled->wait = (struct observed_wait){.from_ns = seen.time_ns};
	if (is_over) {
		sampled->span = TABLE_NONE;
	} else if (span && span->stack == seen.stack && span->state == seen.state &&
		   span->thread == seen.thread) {
		span->count++;
		span->wakes++;
	} else {
		seen.profile = PROFILE_WALL;
		sampled->span = model_add_sample(session->model, &seen);
		wait_log_begin_span(&session->waits, model_thread(session->model, seen.thread)->tid,
				    &seen, 0);
	}
}

/* All of a thread's CPU time goes to the next stack in which it is found running. */
static void note_cpu(struct capture_session *session, struct sampled_thread *sampled,
		     struct sample seen)
{
	seen.profile = PROFILE_CPU;
	seen.weight = sampled->seen_cpu_ns - sampled->charged_cpu_ns;
	if (seen.weight <= 0)
		return;
	sampled->charged_cpu_ns = sampled->seen_cpu_ns;
	sampled->last_cpu_sample = model_add_sample(session->model, &seen);
}

static void flush_cpu(struct capture_session *session, struct sampled_thread *sampled,
		      int64_t time_ns)
{
	struct sample *last = sample_at(session, sampled->last_cpu_sample);
	if (last)
		last->weight += sampled->seen_cpu_ns - sampled->charged_cpu_ns;
	else if (sampled->seen_cpu_ns - sampled->charged_cpu_ns >= NS_PER_MS)
		note_cpu(session, sampled,
			 (struct sample){
				 .time_ns = MIN(time_ns, session_profile_ns(session, PROFILE_CPU)),
				 .count = 1,
				 .thread = sampled->thread,
				 .stack = model_broken_root(session->model, "not sampled"),
				 .state = STATE_RUNNABLE});
	sampled->charged_cpu_ns = sampled->seen_cpu_ns;
}

static enum thread_state state_of(const struct thread_snapshot *seen)
{
	enum thread_state state =
		seen->object.status ? thread_state_from_jvmti(seen->object.status) : STATE_RUNNABLE;
	if (seen->is_running)
		return STATE_RUNNABLE;
	return state == STATE_RUNNABLE ? STATE_NATIVE_WAIT : state;
}

static void sample_thread(struct sampler *sampler, struct capture_session *session,
			  const struct task *task, struct sampled_thread *sampled, int64_t time_ns)
{
	if (sampled->is_known && task->cpu_ns == sampled->seen_cpu_ns) {
		confirm_wait(session, sampled, time_ns);
		return;
	}

	if (sampled->is_known && time_ns < session_profile_ns(session, PROFILE_WALL))
		outside_probes_add(&sampler->probes, &session->target.tasks,
				   sampler->next_task - 1);
	struct thread_snapshot seen;
	thread_reader_read(&session->reader, task, WALK_NATIVE_BETWEEN, true, &seen);
	enum thread_state state = state_of(&seen);
	if (state != STATE_RUNNABLE)
		stack_reader_keep_carrier(&session->stacks, state == STATE_NATIVE_WAIT);
	session_set_thread_name(session, task->tid, seen.object.name);
	string_id name = seen.object.name ? seen.object.name
					  : session_thread_name(session, task->tid, task->name);
	struct sample sample = {
		.time_ns = time_ns,
		.count = 1,
		.thread = model_intern_thread(session->model, name, task->tid),
		.stack = stack_reader_stack(&session->stacks,
					    session->stacks.walk.count ? "not walked" : "not read"),
		.state = (uint8_t)state,
	};
	if (state == STATE_NATIVE_WAIT)
		kernel_waits_note(&session->kernel_waits,
				  &(struct sleeping_thread){task->tid, task->host_tid, sample.stack,
							    seen.top, seen.vm_thread.anchor,
							    NO_SYSCALL});
	if (!sampled->is_known)
		sampled->charged_cpu_ns = sampled->seen_cpu_ns = sampler->rounds ? 0 : task->cpu_ns;
	sampled->is_known = true;
	sampled->thread = sample.thread;

	/* CPU time after the end of the CPU profile is not recorded. */
	int64_t used_ns = task->cpu_ns - sampled->seen_cpu_ns;
	bool counts_cpu = sampler->last_round_ns < own_profile_ns(session, PROFILE_CPU);
	sampled->seen_cpu_ns = task->cpu_ns;
	if (!counts_cpu)
		sampled->charged_cpu_ns += used_ns;
	else if (seen.is_running)
		note_cpu(session, sampled, sample);
	note_wall(session, sampled, sample);
	sampled->unchanged_from_ns = sampler->refreshed_ns;
}

static void close_thread(struct capture_session *session, struct sampled_thread *sampled,
			 int64_t time_ns)
{
	if (sampled->is_known) {
		end_wait(session, sampled, time_ns, true);
		flush_cpu(session, sampled, time_ns);
	}
	*sampled = (struct sampled_thread){.span = TABLE_NONE, .last_cpu_sample = TABLE_NONE};
}

static void begin_round(struct sampler *sampler, struct capture_session *session)
{
	sampler->is_in_round = true;
	sampler->next_task = 0;
	sampler->round_ns = sampler->rounds ? session_time_ns(session)
					    : 0; /* the profile starts with the clock */
	sampler->round_started_ns = session->now_ns;
	sampler->round_cost_ns = 0;
	tasks_refresh(&session->target.tasks);
	sampler->refreshed_ns = session_time_ns(session);
	thread_reader_refresh(&session->reader);
	outside_probes_begin_round(&sampler->probes, session->now_ns);
}

static void receive_probe(void *context, uint32_t task, int64_t lag_ns, bool has_ended)
{
	struct sampler *sampler = context;
	struct sampled_thread *sampled = table_row(&sampler->sampled, task);
	if (sampled)
		wait_probe_add(&sampled->wait.probe, lag_ns, has_ended);
}

static void take_probes_if_due(struct sampler *sampler, const struct capture_session *session,
			       int64_t now_ns)
{
	/* During a round, the next one is expected after the same time as this one. */
	int64_t next_round_ns = sampler->is_in_round
					? sampler->round_started_ns + sampler->gap_ns * 3 / 4
					: sampler->next_ns;
	if (now_ns >= outside_probes_due_ns(&sampler->probes))
		outside_probes_take(&sampler->probes, &session->target.tasks, next_round_ns,
				    receive_probe, sampler);
}

static void sample_next_task(struct sampler *sampler, struct capture_session *session)
{
	uint32_t i = sampler->next_task++;
	const struct sampled_thread fresh = {.span = TABLE_NONE, .last_cpu_sample = TABLE_NONE};
	struct sampled_thread *sampled =
		table_row(&sampler->sampled,
			  i < sampler->sampled.count ? i : table_append(&sampler->sampled, &fresh));
	const struct task *task = tasks_live(&session->target.tasks, i);
	if (sampled && task)
		sample_thread(sampler, session, task, sampled, sampler->round_ns);
	else if (sampled)
		close_thread(session, sampled, sampler->round_ns);
}

static void end_round(struct sampler *sampler, struct capture_session *session)
{
	sampler->is_in_round = false;
	sampler->last_round_ns = sampler->round_ns;
	sampler->rounds++;
	session->waits.rounds += sampler->round_ns < session_profile_ns(session, PROFILE_WALL);

	/* The first round reads every stack, which says nothing about the cost of the others. */
	int64_t affordable_ns = (int64_t)((double)sampler->round_cost_ns * 100 /
					  session->request->cpu_budget_percent);
	int64_t gap_ns = sampler->gap_ns = sampler->rounds > 1
						   ? MAX(sampler->interval_ns, affordable_ns)
						   : sampler->interval_ns;
	sampler->slowed |= gap_ns > 2 * sampler->interval_ns;
	sampler->next_ns = sampler->round_started_ns + gap_ns * 3 / 4 +
			   clock_jitter_ns(session->now_ns, gap_ns / 2);
}

static void sample_for_one_slice(struct sampler *sampler, struct capture_session *session)
{
	const struct table *tasks = &session->target.tasks.rows;
	int64_t cpu_before_ns = clock_own_cpu_ns();
	if (sampler->is_in_round)
		stack_reader_refresh(&session->stacks);
	else
		begin_round(sampler, session);
	int64_t until_ns = clock_monotonic_ns() + SLICE_NS;
	for (int64_t now_ns;
	     sampler->next_task < tasks->count && (now_ns = clock_monotonic_ns()) < until_ns;) {
		take_probes_if_due(sampler, session, now_ns);
		sample_next_task(sampler, session);
	}
	sampler->round_cost_ns += clock_own_cpu_ns() - cpu_before_ns;
	if (sampler->next_task >= tasks->count)
		end_round(sampler, session);
	else
		session_wake(session);
}

static void start(struct sampler *sampler, struct capture_session *session)
{
	int64_t asked_ns = session->request->profiles[PROFILE_WALL].interval;
	sampler->interval_ns = asked_ns ? MAX(asked_ns, INTERVAL_MIN_NS) : OUTSIDE_INTERVAL_NS;
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (profile_kinds[kind].is_periodic && session_profile_ns(session, kind))
			sampler->interval_ns = MAX(sampler->interval_ns,
						   session->request->profiles[kind].least_interval);
	sampler->sampled = table_of(sizeof(struct sampled_thread), 0, TASKS_MAX);
	sampler->started = session_open_thread_reader(session, &sampler->why_not) == 0;
	sampler->stopped = !sampler->started;
}

static void begin(void *state, struct capture_session *session)
{
	struct sampler *sampler = state;
	sampler->stopped = !session_profile_ns(session, PROFILE_CPU) &&
			   !session_profile_ns(session, PROFILE_WALL);
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct sampler *sampler = state;
	bool is_provider = is_needed(session) && !session_is_over(session);

	/* If jdiag gets no CPU time until the time is up, it still samples one round. */
	if (!sampler->stopped && !sampler->started && session->origin_ns && is_needed(session) &&
	    !session->early_end.code)
		start(sampler, session);
	if (!sampler->started || (sampler->stopped && !sampler->is_in_round))
		return COLLECTOR_IDLE;

	/* When its time is up, one last round accounts for the rest of the CPU time. */
	int64_t last_ns = MAX(own_profile_ns(session, PROFILE_CPU),
			      session_profile_ns(session, PROFILE_WALL));
	bool has_exited = session->early_end.code == ERROR_GONE;
	if (!sampler->stopped && (!is_provider || session_time_ns(session) >= last_ns)) {
		sampler->stopped = true;
		sampler->is_in_round = false;
		sampler->ended_ns = session_time_ns(session);
	}
	take_probes_if_due(sampler, session, session->now_ns);
	if (has_exited)
		sampler->is_in_round = false;
	else if (sampler->is_in_round || sampler->stopped || session->now_ns >= sampler->next_ns)
		sample_for_one_slice(sampler, session);

	if (!sampler->stopped)
		poll_set_add_deadline(
			&session->polls,
			MIN(MIN(sampler->next_ns, outside_probes_due_ns(&sampler->probes)),
			    session->origin_ns + last_ns));
	return sampler->stopped && !sampler->is_in_round ? COLLECTOR_IDLE : COLLECTOR_RUNNING;
}

static void before_thinning(void *state, struct thinning *thinning)
{
	struct sampler *sampler = state;
	struct sampled_thread *sampled;
	for (uint32_t i = 0; (sampled = table_row(&sampler->sampled, i)); i++) {
		thinning_keep(thinning, &sampled->span);
		thinning_follow(thinning, &sampled->last_cpu_sample);
	}
}

static void finish(void *state, struct capture_session *session)
{
	struct sampler *sampler = state;
	if (!sampler->stopped)
		sampler->ended_ns = session_time_ns(session); /* this is a checkpoint */
	for (uint32_t i = 0; i < sampler->sampled.count; i++)
		close_thread(session, table_row(&sampler->sampled, i), sampler->ended_ns);
	table_deinit(&sampler->sampled);
	if (sampler->why_not.code)
		session_add_outcome(session, "outside",
				    session->agent.phase == AGENT_ABSENT ? OUTCOME_FAILED
									 : OUTCOME_SKIPPED,
				    &sampler->why_not);
	if (!sampler->started)
		return;

	FOR_EACH_PRIMARY_PROFILE (kind)
		if (profile_kinds[kind].is_periodic && own_profile_ns(session, kind))
			session->model->profiles[kind] = (struct profile){
				.taken = true,
				.engine = model_intern(session->model, STRING_TRUSTED, "outside"),
				.interval = sampler->interval_ns,
				.duration_ns =
					MIN(sampler->ended_ns, session_profile_ns(session, kind)),
			};
	struct error warning = {0};
	if (session->reader.was_refused)
		error_set(&warning, ERROR_PERMISSION, "allow ptrace",
			  "running threads have no stacks, because jdiag may not stop them");
	else if (sampler->slowed)
		error_set(&warning, ERROR_LIMIT, NULL,
			  "to stay within the CPU budget, the sampling rate was lowered; the "
			  "totals are still correct");
	session_add_outcome(session, "outside",
			    session->reader.was_refused ? OUTCOME_PARTIAL : OUTCOME_OK, &warning);
}

const struct collector outside_sampler_collector = {.state_bytes = sizeof(struct sampler),
						    .begin = begin,
						    .step = step,
						    .before_thinning = before_thinning,
						    .finish = finish};
