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
#include "collectors/plan/probe.h"
#include "collectors/session/facts.h"
#include "collectors/thread_dump/collector.h"
#include "target/tmpdir.h"

#define CHECK_NS (100 * NS_PER_MS)

/* Writing the artifact takes memory too, so collecting may use only half of what is free. */
#define OWN_MEMORY_MAX_BYTES (INT64_C(256) << 20)

/*
 * The sampler starts before the first dump is read. The agent comes after the two whose work it
 * builds on. JFR gives what no other has.
 */
static const struct collector *const collectors[] = {&sampler_collector, &dumps_collector,
						     &agent_collector,	 &holders_collector,
						     &metrics_collector, &jfr_collector};

struct loop {
	struct collect_request request; /* a copy, which end_early changes */
	struct run run;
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

static int64_t choose_memory_cap(struct run *run)
{
	struct cgroup own = {0};
	cgroup_open_here(&own, NULL);
	int64_t headroom_bytes = cgroup_headroom_bytes(&own);
	cgroup_deinit(&own);
	if (run->request->shares_memory)
		headroom_bytes = MIN(headroom_bytes, cgroup_headroom_bytes(&run->target.cgroup));
	return MIN(OWN_MEMORY_MAX_BYTES, own_resident_bytes() + MAX(headroom_bytes / 2, 16 << 20));
}

static void cut_short(struct run *run, enum error_code code, const char *next, const char *why)
{
	if (!run->cut.code && !run_is_over(run))
		error_set(&run->cut, code, next, "%s after %.1f s", why,
			  (double)run_time_ns(run) / 1e9);
}

static void check_health(struct loop *loop)
{
	struct run *run = &loop->run;
	loop->resident_bytes = own_resident_bytes();
	if (!target_refresh_stat(&run->target)) {
		cut_short(run, ERROR_GONE,
			  "see its own output, and whether it was killed for memory",
			  "the JVM exited");
		model_set_text(run->model, FACT_CONDITION, "exited");
	} else if (loop->resident_bytes > loop->memory_cap_bytes) {
		cut_short(run, ERROR_MEMORY, "ask for less time, fewer signals or longer intervals",
			  "jdiag reached its memory cap");
	}

	const struct collect_request *request = run->request;
	struct collect_progress progress = {run_time_ns(run), request->duration_ns,
					    run->model->samples.count,
					    model_dump_count(run->model)};
	if (request->progress)
		request->progress(request->context, &progress);
}

/* As if no more had been asked for. */
static void end_early(struct loop *loop)
{
	struct collect_request *request = &loop->request;
	request->duration_ns = MAX(loop->run.now_ns - loop->run.origin_ns, 1);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		request->signals[kind].duration_ns =
			MIN(request->signals[kind].duration_ns, request->duration_ns);
}

/* Returns false when the capture has ended. */
static bool take_turn(struct loop *loop)
{
	struct run *run = &loop->run;
	run->now_ns = clock_monotonic_ns();

	/* A little early, if that saves waking up for it. */
	if (run->now_ns >= loop->next_check_ns - CHECK_NS / 2 ||
	    (run->agent == AGENT_ENDED && !loop->ended_ns)) {
		check_health(loop);
		loop->next_check_ns = run->now_ns + MAX(CHECK_NS, run->request->pace_ns);
	}
	if (run->request->pulse && !run_is_over(run) && (run->may_end || run->agent == AGENT_ENDED))
		end_early(loop);
	run->waiting = (struct waiting){.until_ns = loop->next_check_ns};
	if (!run->cut.code)
		waiting_for(&run->waiting, run->request->stop_fd);

	bool over = run_is_over(run), busy = false;
	if (over && !loop->ended_ns)
		loop->ended_ns = MAX(run_time_ns(run), 1);
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		busy |= collectors[i]->step(loop->states[i], run);
	if (run->origin_ns && !over && run->request->duration_ns)
		waiting_until(&run->waiting, run->origin_ns + run->request->duration_ns);
	return !run->fatal.code && (busy || !over);
}

static void wait_for_work(struct run *run)
{
	waiting_wait(&run->waiting);
	if (run->cut.code || !run->waiting.fds[0].revents)
		return;

	/* Even after the window has closed, since something may still be waiting for the JVM. */
	error_set(&run->cut, ERROR_INTERRUPTED, NULL, "interrupted after %.1f s",
		  (double)run_time_ns(run) / 1e9);
}

/* Signals that only an agent can give, or that nobody has given. */
static void record_missing_signals(struct run *run)
{
	const struct error *obstacle = &run->plan.agent_obstacle;
	bool wanted = false, any = false, named = false;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct signal_request *signal = &run->request->signals[kind];
		bool missing = signal->duration_ns && !run->model->profiles[kind].taken;
		wanted |= signal->duration_ns > 0;
		any |= missing;
		named |= missing && signal->named;
	}
	if (any && run->agent == AGENT_ABSENT)
		run_add_outcome(run, "agent",
				named || !run->request->no_agent ? OUTCOME_FAILED : OUTCOME_SKIPPED,
				obstacle);
	else if (wanted && run->agent == AGENT_ABSENT && !run->request->no_agent)
		run_add_outcome(run, "agent", OUTCOME_OK,
				obstacle); /* why they came from outside */
}

static void conclude(struct loop *loop, int64_t cpu_before_ns)
{
	struct run *run = &loop->run;
	struct model *model = run->model;
	run_open_window(run, run->began_ns);
	int64_t asked_ns = run->request->duration_ns;
	model->duration_ns = asked_ns ? MIN(loop->ended_ns, asked_ns) : loop->ended_ns;
	if (run->cut.code)
		run_add_outcome(run, "capture", OUTCOME_PARTIAL, &run->cut);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (!loop->is_checkpoint || collectors[i] != &jfr_collector)
			collectors[i]->finish(loop->states[i], run);

	/* A lock profile that JFR has given has the waits of virtual threads already. */
	if (run_signal_ns(run, PROFILE_LOCK) && (run_has_agent(run) || run->virtual_waits.rounds))
		virtual_waits_fill_in(&run->virtual_waits, model);
	if (!loop->is_checkpoint)
		record_missing_signals(run);
	if (model_overflow(model))
		model_add_outcome(model, "limits", OUTCOME_PARTIAL,
				  "the capture outgrew its tables, and the rest was left out",
				  "ask for less time, fewer signals or longer intervals");

	/* An agent may have told what could not be seen from outside. */
	char version[JAVA_VERSION_TEXT_BYTES];
	model_set_text(model, FACT_JAVA_VERSION, facts_java_version(&run->target, version));
	if (run->observer.longest_hold_ns)
		model_set_number(model, FACT_LONGEST_HOLD_NS, run->observer.longest_hold_ns);
	model_set_number(model, FACT_TOOL_CPU_NS, clock_own_cpu_ns() - cpu_before_ns);
}

static void offer_checkpoint(struct loop *loop, int64_t cpu_before_ns)
{
	struct run *run = &loop->run;
	const struct collect_request *request = run->request;
	int64_t cpu_ns = clock_own_cpu_ns() - cpu_before_ns;

	/* The copy may come to need as much memory again. */
	if (run_is_over(run) || loop->resident_bytes > loop->memory_cap_bytes / 2 ||
	    !checkpoint_enter_if_due(&loop->checkpoints, run_time_ns(run),
				     request->checkpoint_every_ns))
		return;
	loop->is_checkpoint = true;
	loop->ended_ns = run_time_ns(run);
	run->attach.knocked = false; /* not the copy's to withdraw */
	cut_short(run, ERROR_INTERRUPTED,
		  "if the capture came to its end, there is a whole artifact",
		  "this is a checkpoint, made");
	conclude(loop, -cpu_ns);
	request->checkpoint(request->context, run->raw, loop->checkpoints.count);
	checkpoint_leave();
}

static int prepare(struct run *run, struct error *err)
{
	const struct collect_request *request = run->request;
	struct target *target = &run->target;
	if (target_open(target, request->pid, err) < 0 ||
	    situation_await_jvm(target, request->stop_fd, err) < 0)
		return -1;
	target_find_cgroup(target);
	run->situation = situation_observe(target);
	if (run_wants_samples(run) && !request->no_agent)
		situation_observe_for_loading(target, &run->situation);
	run->plan = plan_make(&run->situation, request);
	attach_init(&run->attach, target);
	movers_init(&run->movers);
	virtual_waits_init(&run->virtual_waits);
	run->virtual_waits.monitors_pin = !target_has(target, FEATURE_UNBLOCKER_THREAD);
	stack_reader_init(&run->stacks, target, run->model);

	collect_give_id(run->model);
	run->model->level = LEVEL_OUTSIDE;
	if (!request->dumps_only) {
		target_structs(target);
		scratch_sweep(target);
	}
	facts_record(target, run->model);
	facts_record_condition(&run->situation, run->model);
	return 0;
}

static int run_collectors(struct loop *loop, int64_t cpu_before_ns, struct error *err)
{
	struct run *run = &loop->run;
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (!(loop->states[i] = calloc(1, collectors[i]->state_bytes)))
			return error_no_memory(err);
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		collectors[i]->begin(loop->states[i], run);

	loop->memory_cap_bytes = choose_memory_cap(run);
	while (take_turn(loop)) {
		if (run->request->checkpoint)
			offer_checkpoint(loop, cpu_before_ns);
		wait_for_work(run);
	}
	checkpoints_deinit(&loop->checkpoints);
	conclude(loop, cpu_before_ns);

	if (run->request->dumps_only && !model_dump_count(run->model) && run->cut.code)
		run->fatal = run->cut;
	if (!run->fatal.code)
		return 0;
	*err = run->fatal;
	return -1;
}

int collect_run(const struct collect_request *request, struct raw_capture *raw, struct error *err)
{
	int64_t cpu_before_ns = clock_own_cpu_ns();
	struct loop loop = {.request = *request,
			    .run = {.request = &loop.request,
				    .raw = raw,
				    .model = &raw->model,
				    .began_ns = clock_monotonic_ns()}};
	struct run *run = &loop.run;
	int result = prepare(run, err) < 0 ? -1 : run_collectors(&loop, cpu_before_ns, err);

	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		free(loop.states[i]);
	table_deinit(&run->names);
	table_deinit(&run->running);
	movers_deinit(&run->movers);
	virtual_waits_deinit(&run->virtual_waits);
	observer_deinit(&run->observer);
	stack_reader_deinit(&run->stacks);
	attach_deinit(&run->attach);
	target_deinit(&run->target);
	return result;
}
