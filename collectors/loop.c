/* The poll loop that drives the collectors. */

#include "collectors/collect.h"

#include <fcntl.h>
#include <sys/param.h>

#include "collectors/agent/connection.h"
#include "collectors/checkpoint.h"
#include "collectors/jfr/recorder.h"
#include "collectors/lock_holders/collector.h"
#include "collectors/memory/account.h"
#include "collectors/memory/heap_walk.h"
#include "collectors/metrics.h"
#include "collectors/outside_sampler.h"
#include "collectors/perf/collector.h"
#include "collectors/session/facts.h"
#include "collectors/table_limits.h"
#include "collectors/thread_dump/collector.h"
#include "collectors/waits/collector.h"
#include "core/model/jvm_condition.h"
#include "core/model/limits.h"
#include "target/open_jvm.h"
#include "target/tmpdir.h"

#define CHECK_NS (100 * NS_PER_MS)

/* Writing the artifact takes memory too, so collecting may use only half of what is free. */
#define OWN_MEMORY_MAX_BYTES (INT64_C(256) << 20)

/* A heap walk needs at most one bit for each 8 bytes of the heap. */
#define HEAP_BYTES_PER_MARK_BYTE 64

/*
 * The order matters for `finish`: the agent and perf events continue a profile that the outside
 * sampler began, the lock holders and the waits need both their samples, and JFR adds only the
 * profiles that are missing.
 */
static const struct collector *const collectors[] = {
	&outside_sampler_collector, &thread_dump_collector, &agent_collector, &perf_collector,
	&lock_holders_collector,    &metrics_collector,	    &waits_collector, &account_collector,
	&heap_walk_collector,	    &jfr_collector};

struct loop {
	struct collect_request request; /* see capture_session.request */
	struct capture_session session;
	void *states[COUNT_OF(collectors)];
	int64_t next_check_ns;
	int64_t ended_ns; /* in the capture's time; 0 until the time is up */
	int64_t memory_cap_bytes;
	struct table_limits limits;
	struct checkpoints checkpoints;
	int64_t resident_bytes; /* at the last check */
	bool is_checkpoint;	/* this is the forked child */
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
	int64_t heap_bytes = session->request->heap_walk
				     ? model_fact_number(session->model, FACT_HEAP_MAX, 0)
				     : 0;
	return MIN(OWN_MEMORY_MAX_BYTES + heap_bytes / HEAP_BYTES_PER_MARK_BYTE,
		   own_resident_bytes() + MAX(headroom_bytes / 2, 16 << 20));
}

static void end_early_because(struct capture_session *session, enum error_code code,
			      const char *next, const char *why)
{
	if (!session->early_end.code && !session_is_over(session))
		error_set(&session->early_end, code, next, "%s after %.1f s", why,
			  (double)session_time_ns(session) / 1e9);
}

static void limit_tables(struct loop *loop)
{
	struct model *model = loop->session.model;
	uint32_t rows = table_limits_update(&loop->limits, model, loop->resident_bytes);
	AUTO_THINNING struct thinning thinning = {0};
	if (!rows || !thinning_init(&thinning, model))
		return;
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (collectors[i]->before_thinning)
			collectors[i]->before_thinning(loop->states[i], &thinning);
	thinning_run(&thinning, rows);
	table_limits_note_thinned(&loop->limits, model);
}

static void check_health(struct loop *loop)
{
	struct capture_session *session = &loop->session;
	loop->resident_bytes = own_resident_bytes();
	session->own_memory_left_bytes = loop->memory_cap_bytes - loop->resident_bytes;
	limit_tables(loop);
	if (!target_refresh_stat(&session->target)) {
		end_early_because(session, ERROR_GONE,
				  "read the JVM's log, and check whether it was killed for using "
				  "too much memory",
				  "the JVM exited");
		model_set_jvm_condition(session->model, JVM_CONDITION_EXITED);
	} else if (loop->resident_bytes > loop->memory_cap_bytes) {
		end_early_because(
			session, ERROR_MEMORY,
			"capture for less time, with fewer profiles or with longer intervals",
			"jdiag reached its own memory limit");
	}

	const struct collect_request *request = session->request;
	struct collect_progress progress = {session_time_ns(session), request->duration_ns,
					    session->model->samples.count,
					    model_dump_count(session->model)};
	if (request->progress)
		request->progress(request->context, &progress);
}

static enum collector_state step_collectors(struct loop *loop)
{
	struct capture_session *session = &loop->session;
	enum collector_state highest = COLLECTOR_IDLE;

	/* First, so that a reply which has arrived is read before a timeout is checked. */
	attach_queue_step(&session->attach, &(struct poll_set){0});
	for (size_t i = 0; i < COUNT_OF(collectors); i++) {
		enum collector_state state = collectors[i]->step(loop->states[i], session);
		highest = MAX(highest, state);
	}
	attach_queue_step(&session->attach, &session->polls); /* sends new calls */
	return highest;
}

/* Returns false when the capture has ended. */
static bool iterate(struct loop *loop)
{
	struct capture_session *session = &loop->session;
	const struct collect_request *request = session->request;
	session->now_ns = clock_monotonic_ns();
	bool has_lost_agent = session->agent.phase == AGENT_ENDED && !loop->ended_ns &&
			      request->mode != CAPTURE_MEMORY;

	/* A little early or late, if that saves waking up for it. */
	if (session->now_ns >= loop->next_check_ns - CHECK_NS / 2 || has_lost_agent) {
		check_health(loop);
		loop->next_check_ns = session->now_ns + MAX(CHECK_NS, request->poll_interval_ns);
	}
	if (request->mode == CAPTURE_WATCH && has_lost_agent && !session_is_over(session))
		session_end_now(session); /* another capture has taken the agent */
	session->polls = (struct poll_set){.until_ns = loop->next_check_ns + CHECK_NS / 4};
	if (!session->early_end.code)
		poll_set_add_fd(&session->polls, request->stop_fd);

	bool is_over = session_is_over(session);
	if (is_over && !loop->ended_ns)
		loop->ended_ns = MAX(session_time_ns(session), 1);
	enum collector_state state = step_collectors(loop);
	if (state != session->state)
		session_wake(session);
	session->state = state;
	if (session->origin_ns && !is_over && request->duration_ns)
		poll_set_add_deadline(&session->polls, session->origin_ns + request->duration_ns);
	return !session->fatal.code && (state != COLLECTOR_IDLE || !is_over);
}

static void wait_for_work(struct capture_session *session)
{
	poll_set_wait(&session->polls);

	/* Even after the time is up, because a collector may still be waiting for the JVM. */
	if (poll_set_is_ready(&session->polls, session->request->stop_fd))
		error_set(&session->early_end, ERROR_INTERRUPTED, NULL, "interrupted after %.1f s",
			  (double)session_time_ns(session) / 1e9);
}

/* Says why there was no agent, and whether a profile is missing because of that. */
static void record_absent_agent(struct capture_session *session)
{
	const struct collect_request *request = session->request;
	bool any_missing = false, named_missing = false;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile_request *wanted = &request->profiles[kind];
		bool is_missing = wanted->duration_ns && !session->model->profiles[kind].taken;
		any_missing |= is_missing;
		named_missing |= is_missing && wanted->named;
	}
	const struct error *why = &session->plan.why_no_agent;
	if (any_missing)
		session_add_outcome(session, "agent",
				    named_missing || !request->no_agent ? OUTCOME_FAILED
									: OUTCOME_SKIPPED,
				    why);
	else if (plan_wants_agent(&session->probe, request) && !request->no_agent)
		session_add_outcome(session, "agent", OUTCOME_OK, why);
}

static void finish_capture(struct loop *loop, int64_t cpu_before_ns)
{
	struct capture_session *session = &loop->session;
	struct model *model = session->model;
	session_start_clock(session, session->started_ns);
	int64_t asked_ns = session->request->duration_ns;
	model->duration_ns = asked_ns ? MIN(loop->ended_ns, asked_ns) : loop->ended_ns;
	if (session->early_end.code)
		session_add_outcome(session, "capture", OUTCOME_PARTIAL, &session->early_end);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (!loop->is_checkpoint || !collectors[i]->skips_checkpoints)
			collectors[i]->finish(loop->states[i], session);

	kernel_waits_add_frames(&session->kernel_waits);

	/* A lock profile from JFR already has the waits of virtual threads. */
	if (session_profile_ns(session, PROFILE_LOCK) &&
	    (session_has_agent(session) || session->vthread_waits.rounds))
		vthread_waits_fill_in(&session->vthread_waits, model);
	if (!loop->is_checkpoint && session->agent.phase == AGENT_ABSENT)
		record_absent_agent(session);
	model_report_limits(model, OUTCOME_OK,
			    "capture for less time, with fewer profiles or with longer intervals");

	/* The version may be known only since the agent gave access to the memory. */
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

	/* The child can need as much memory again. */
	if (session_is_over(session) || loop->resident_bytes > loop->memory_cap_bytes / 2 ||
	    !checkpoint_enter_if_due(&loop->checkpoints, session_time_ns(session),
				     request->checkpoint_every_ns))
		return;
	loop->is_checkpoint = true;
	loop->ended_ns = session_time_ns(session);
	session->attach.has_triggered = false; /* only the parent may cancel the trigger */
	end_early_because(session, ERROR_INTERRUPTED,
			  "if the capture finished, use its complete artifact",
			  "this is a checkpoint, made");
	finish_capture(loop, -cpu_ns);
	request->checkpoint(request->context, session->raw, loop->checkpoints.count);
	checkpoint_leave();
}

static int prepare(struct capture_session *session, struct error *err)
{
	const struct collect_request *request = session->request;
	struct target *target = &session->target;
	if (target_open_jvm(target, request->pid, request->stop_fd, err) < 0)
		return -1;
	session->probe = probe_target(target);
	if (plan_wants_agent(&session->probe, request) && !request->no_agent)
		probe_for_loading(target, &session->probe);
	session->plan = plan_make(&session->probe, request);
	if (plan_wants_perf(request)) {
		struct error why_none = {0};
		enum perf_scope scope = perf_events_probe(target->pid, &why_none);
		plan_add_perf(&session->plan, request, scope, &why_none);
	}
	attach_queue_init(&session->attach, target);
	active_threads_init(&session->active);
	vthread_waits_init(&session->vthread_waits);
	wait_log_init(&session->waits);
	session->vthread_waits.monitors_pin = !target_has(target, FEATURE_UNBLOCKER_THREAD);
	stack_reader_init(&session->stacks, target, session->model);
	kernel_waits_init(&session->kernel_waits, &session->stacks, &session->reader);

	model_assign_id(session->model);
	session->model->level = LEVEL_OUTSIDE;
	if (request->mode != CAPTURE_THREAD_DUMPS)
		target_vmstructs(target);
	if (request->mode == CAPTURE_PROFILE || request->mode == CAPTURE_WATCH)
		target_tmpdir_remove_stale(target);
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
	table_limits_init(&loop->limits, session->model, loop->memory_cap_bytes);
	while (iterate(loop)) {
		if (session->request->checkpoint)
			write_checkpoint_if_due(loop, cpu_before_ns);
		wait_for_work(session);
	}
	checkpoints_deinit(&loop->checkpoints);
	finish_capture(loop, cpu_before_ns);

	if (session->request->mode == CAPTURE_THREAD_DUMPS && !model_dump_count(session->model) &&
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
					.started_ns = clock_monotonic_ns(),
					.state = COLLECTOR_STARTING}};
	struct capture_session *session = &loop.session;
	int result = prepare(session, err) < 0 ? -1 : run_collectors(&loop, cpu_before_ns, err);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		free(loop.states[i]);
	table_deinit(&session->names);
	table_deinit(&session->running);
	active_threads_deinit(&session->active);
	kernel_waits_deinit(&session->kernel_waits);
	vthread_waits_deinit(&session->vthread_waits);
	wait_log_deinit(&session->waits);
	thread_reader_deinit(&session->reader);
	stack_reader_deinit(&session->stacks);
	target_deinit(&session->target);
	return result;
}
