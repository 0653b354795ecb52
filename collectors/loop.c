/* The poll loop that drives the collectors. */

#include "collectors/collect.h"

#include <fcntl.h>
#include <sys/param.h>

#include "collectors/agent/connection.h"
#include "collectors/checkpoint.h"
#include "collectors/jfr/recorder.h"
#include "collectors/lock_holders/collector.h"
#include "collectors/metrics.h"
#include "collectors/outside_sampler.h"
#include "collectors/session/facts.h"
#include "collectors/thread_dump/collector.h"
#include "core/model/jvm_condition.h"
#include "target/probe.h"
#include "target/tmpdir.h"

#define CHECK_NS (100 * NS_PER_MS)

/* Writing the artifact takes memory too, so collecting may use only half of what is free. */
#define OWN_MEMORY_MAX_BYTES (INT64_C(256) << 20)

/*
 * The sampler starts before the first dump is read. The agent comes after the two whose work it
 * builds on. JFR gives what no other has.
 */
static const struct collector *const collectors[] = {
	&outside_sampler_collector, &thread_dump_collector, &agent_collector,
	&lock_holders_collector,    &metrics_collector,	    &jfr_collector};

struct loop {
	struct collect_request request; /* a copy, which end_early changes */
	struct capture_session session;
	void *states[COUNT_OF(collectors)];
	int64_t next_check_ns;
	int64_t ended_ns; /* in the capture's time; 0 while the window is open */
	int64_t memory_cap_bytes;
	struct checkpoints checkpoints;
	int64_t resident_bytes; /* at the last check */
	bool is_checkpoint;	/* this is the copy */
};

static int64_t own_resident_bytes(void)
{
	struct proc_stat stat;
	return proc_read_stat(AT_FDCWD, "/proc/self/stat", &stat) ? stat.resident_bytes : 0;
}

static int64_t choose_memory_cap(struct capture_session *session)
{
	struct cgroup own = {0};
	cgroup_open_local(&own, NULL);
	int64_t headroom_bytes = cgroup_headroom_bytes(&own);
	cgroup_deinit(&own);
	if (session->request->shares_memory)
		headroom_bytes =
			MIN(headroom_bytes, cgroup_headroom_bytes(&session->target.cgroup));
	return MIN(OWN_MEMORY_MAX_BYTES, own_resident_bytes() + MAX(headroom_bytes / 2, 16 << 20));
}

static void end_early_because(struct capture_session *session, enum error_code code,
			      const char *next, const char *why)
{
	if (!session->early_end.code && !session_is_over(session))
		error_set(&session->early_end, code, next, "%s after %.1f s", why,
			  (double)session_time_ns(session) / 1e9);
}

static void check_health(struct loop *loop)
{
	struct capture_session *session = &loop->session;
	loop->resident_bytes = own_resident_bytes();
	if (!target_refresh_stat(&session->target)) {
		end_early_because(session, ERROR_GONE,
				  "see its own output, and whether it was killed for memory",
				  "the JVM exited");
		model_set_jvm_condition(session->model, JVM_CONDITION_EXITED);
	} else if (loop->resident_bytes > loop->memory_cap_bytes) {
		end_early_because(session, ERROR_MEMORY,
				  "ask for less time, fewer signals or longer intervals",
				  "jdiag reached its memory cap");
	}

	const struct collect_request *request = session->request;
	struct collect_progress progress = {session_time_ns(session), request->duration_ns,
					    session->model->samples.count,
					    model_dump_count(session->model)};
	if (request->progress)
		request->progress(request->context, &progress);
}

/* As if no more had been asked for. */
static void end_early(struct loop *loop)
{
	struct collect_request *request = &loop->request;
	request->duration_ns = MAX(loop->session.now_ns - loop->session.origin_ns, 1);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		request->profiles[kind].duration_ns =
			MIN(request->profiles[kind].duration_ns, request->duration_ns);
}

/* Returns false when the capture has ended. */
static bool take_turn(struct loop *loop)
{
	struct capture_session *session = &loop->session;
	session->now_ns = clock_monotonic_ns();

	/* A little early, if that saves waking up for it. */
	if (session->now_ns >= loop->next_check_ns - CHECK_NS / 2 ||
	    (session->agent == AGENT_ENDED && !loop->ended_ns)) {
		check_health(loop);
		loop->next_check_ns =
			session->now_ns + MAX(CHECK_NS, session->request->poll_interval_ns);
	}
	if (session->request->on_metrics && !session_is_over(session) &&
	    (session->may_end || session->agent == AGENT_ENDED))
		end_early(loop);
	session->polls = (struct poll_set){.until_ns = loop->next_check_ns};
	if (!session->early_end.code)
		poll_set_add_fd(&session->polls, session->request->stop_fd);

	bool over = session_is_over(session), busy = false;
	if (over && !loop->ended_ns)
		loop->ended_ns = MAX(session_time_ns(session), 1);
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		busy |= collectors[i]->step(loop->states[i], session);
	if (session->origin_ns && !over && session->request->duration_ns)
		poll_set_add_deadline(&session->polls,
				      session->origin_ns + session->request->duration_ns);
	return !session->fatal.code && (busy || !over);
}

static void wait_for_work(struct capture_session *session)
{
	poll_set_wait(&session->polls);
	if (session->early_end.code || !session->polls.fds[0].revents)
		return;

	/* Even after the window has closed, since something may still be waiting for the JVM. */
	error_set(&session->early_end, ERROR_INTERRUPTED, NULL, "interrupted after %.1f s",
		  (double)session_time_ns(session) / 1e9);
}

/* Signals that only an agent can give, or that nobody has given. */
static void record_missing_signals(struct capture_session *session)
{
	const struct error *why_not = &session->plan.why_no_agent;
	bool wanted = false, any = false, named = false;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile_request *signal = &session->request->profiles[kind];
		bool missing = signal->duration_ns && !session->model->profiles[kind].taken;
		wanted |= signal->duration_ns > 0;
		any |= missing;
		named |= missing && signal->named;
	}
	if (any && session->agent == AGENT_ABSENT)
		session_add_outcome(session, "agent",
				    named || !session->request->no_agent ? OUTCOME_FAILED
									 : OUTCOME_SKIPPED,
				    why_not);
	else if (wanted && session->agent == AGENT_ABSENT && !session->request->no_agent)
		session_add_outcome(session, "agent", OUTCOME_OK,
				    why_not); /* why they came from outside */
}

static void conclude(struct loop *loop, int64_t cpu_before_ns)
{
	struct capture_session *session = &loop->session;
	struct model *model = session->model;
	session_start_clock(session, session->started_ns);
	int64_t asked_ns = session->request->duration_ns;
	model->duration_ns = asked_ns ? MIN(loop->ended_ns, asked_ns) : loop->ended_ns;
	if (session->early_end.code)
		session_add_outcome(session, "capture", OUTCOME_PARTIAL, &session->early_end);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (!loop->is_checkpoint || collectors[i] != &jfr_collector)
			collectors[i]->finish(loop->states[i], session);

	/* A lock profile that JFR has given has the waits of virtual threads already. */
	if (session_profile_ns(session, PROFILE_LOCK) &&
	    (session_has_agent(session) || session->vthread_waits.rounds))
		vthread_waits_fill_in(&session->vthread_waits, model);
	if (!loop->is_checkpoint)
		record_missing_signals(session);
	if (model_overflow(model))
		model_add_outcome(model, "limits", OUTCOME_PARTIAL,
				  "the capture outgrew its tables, and the rest was left out",
				  "ask for less time, fewer signals or longer intervals");

	/* An agent may have told what could not be seen from outside. */
	char version[JAVA_VERSION_TEXT_BYTES];
	model_set_text(model, FACT_JAVA_VERSION, facts_java_version(&session->target, version));
	if (session->reader.longest_stop_ns)
		model_set_number(model, FACT_LONGEST_STOP_NS, session->reader.longest_stop_ns);
	model_set_number(model, FACT_TOOL_CPU_NS, clock_own_cpu_ns() - cpu_before_ns);
}

static void write_checkpoint_if_due(struct loop *loop, int64_t cpu_before_ns)
{
	struct capture_session *session = &loop->session;
	const struct collect_request *request = session->request;
	int64_t cpu_ns = clock_own_cpu_ns() - cpu_before_ns;

	/* The copy may come to need as much memory again. */
	if (session_is_over(session) || loop->resident_bytes > loop->memory_cap_bytes / 2 ||
	    !checkpoint_enter_if_due(&loop->checkpoints, session_time_ns(session),
				     request->checkpoint_every_ns))
		return;
	loop->is_checkpoint = true;
	loop->ended_ns = session_time_ns(session);
	session->attach.has_triggered = false; /* not the copy's to withdraw */
	end_early_because(session, ERROR_INTERRUPTED,
			  "if the capture came to its end, there is a whole artifact",
			  "this is a checkpoint, made");
	conclude(loop, -cpu_ns);
	request->checkpoint(request->context, session->raw, loop->checkpoints.count);
	checkpoint_leave();
}

static int prepare(struct capture_session *session, struct error *err)
{
	const struct collect_request *request = session->request;
	struct target *target = &session->target;
	if (target_open(target, request->pid, err) < 0 ||
	    probe_await_jvm(target, request->stop_fd, err) < 0)
		return -1;
	target_find_cgroup(target);
	session->probe = probe_target(target);
	if (session_wants_samples(session) && !request->no_agent)
		probe_for_loading(target, &session->probe);
	session->plan = plan_make(&session->probe, request);
	attach_init(&session->attach, target);
	active_threads_init(&session->active);
	vthread_waits_init(&session->vthread_waits);
	session->vthread_waits.monitors_pin = !target_has(target, FEATURE_UNBLOCKER_THREAD);
	stack_reader_init(&session->stacks, target, session->model);

	model_assign_id(session->model);
	session->model->level = LEVEL_OUTSIDE;
	if (!request->dumps_only) {
		target_structs(target);
		target_tmpdir_remove_stale(target);
	}
	facts_record(target, session->model);
	facts_record_condition(&session->probe, session->model);
	return 0;
}

static int run_collectors(struct loop *loop, int64_t cpu_before_ns, struct error *err)
{
	struct capture_session *session = &loop->session;
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (!(loop->states[i] = calloc(1, collectors[i]->state_bytes)))
			return error_no_memory(err);
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		collectors[i]->begin(loop->states[i], session);

	loop->memory_cap_bytes = choose_memory_cap(session);
	while (take_turn(loop)) {
		if (session->request->checkpoint)
			write_checkpoint_if_due(loop, cpu_before_ns);
		wait_for_work(session);
	}
	checkpoints_deinit(&loop->checkpoints);
	conclude(loop, cpu_before_ns);

	if (session->request->dumps_only && !model_dump_count(session->model) &&
	    session->early_end.code)
		session->fatal = session->early_end;
	if (!session->fatal.code)
		return 0;
	*err = session->fatal;
	return -1;
}

int collect_run(const struct collect_request *request, struct raw_capture *raw, struct error *err)
{
	int64_t cpu_before_ns = clock_own_cpu_ns();
	struct loop loop = {.request = *request,
			    .session = {.request = &loop.request,
					.raw = raw,
					.model = &raw->model,
					.started_ns = clock_monotonic_ns()}};
	struct capture_session *session = &loop.session;
	int result = prepare(session, err) < 0 ? -1 : run_collectors(&loop, cpu_before_ns, err);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		free(loop.states[i]);
	table_deinit(&session->names);
	table_deinit(&session->running);
	active_threads_deinit(&session->active);
	vthread_waits_deinit(&session->vthread_waits);
	thread_reader_deinit(&session->reader);
	stack_reader_deinit(&session->stacks);
	attach_deinit(&session->attach);
	target_deinit(&session->target);
	return result;
}
