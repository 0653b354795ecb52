#include "collectors/outside_sampler.h"

#include <sys/param.h>

#include "collectors/session/dump_builder.h"

/*
 * Each look at a running thread stops it for a moment, so no request makes them closer than this.
 */
#define INTERVAL_NS (100 * NS_PER_MS)
#define INTERVAL_MIN_NS (20 * NS_PER_MS)

/* Beside the row of a task. */
struct watched {
	bool is_known;
	int64_t seen_cpu_ns;	/* at the last look */
	int64_t charged_cpu_ns; /* up to where CPU samples account for it */
	thread_id thread;
	uint32_t span; /* its open wall sample, or TABLE_NONE */
	uint32_t last_cpu_sample;
};

struct sampler {
	bool started;
	bool stopped;
	struct error obstacle;
	int64_t interval_ns;
	int64_t began_ns; /* these are in the capture's time */
	int64_t last_tick_ns;
	int64_t ended_ns;
	int64_t next_ns;
	uint32_t ticks;
	bool slowed;
	struct table watched;
};

static struct sample *sample_at(struct run *run, uint32_t index)
{
	return table_row(&run->model->samples, index);
}

static void extend_span(struct run *run, const struct watched *watched, int64_t time_ns)
{
	struct sample *span = sample_at(run, watched->span);
	if (span)
		span->weight = span->span_ns =
			MAX(MIN(time_ns, run_signal_ns(run, PROFILE_WALL)) - span->time_ns, 0);
}

static void note_wall(struct run *run, struct watched *watched, struct sample seen)
{
	struct sample *span = sample_at(run, watched->span);
	extend_span(run, watched, seen.time_ns);
	if (seen.time_ns >= run_signal_ns(run, PROFILE_WALL))
		return;
	if (span && span->stack == seen.stack && span->state == seen.state &&
	    span->thread == seen.thread) {
		span->count++;
		span->wakes += seen.count;
		return;
	}
	seen.profile = PROFILE_WALL;
	watched->span = model_add_sample(run->model, &seen);
}

/* All that a thread has used goes to the next stack in which it is found running. */
static void note_cpu(struct run *run, struct watched *watched, struct sample seen)
{
	seen.profile = PROFILE_CPU;
	seen.weight = watched->seen_cpu_ns - watched->charged_cpu_ns;
	if (seen.weight <= 0)
		return;
	watched->charged_cpu_ns = watched->seen_cpu_ns;
	watched->last_cpu_sample = model_add_sample(run->model, &seen);
}

static void settle_cpu(struct run *run, struct watched *watched, int64_t time_ns)
{
	struct sample *last = sample_at(run, watched->last_cpu_sample);
	if (last)
		last->weight += watched->seen_cpu_ns - watched->charged_cpu_ns;
	else if (watched->seen_cpu_ns - watched->charged_cpu_ns >= NS_PER_MS)
		note_cpu(run, watched,
			 (struct sample){.time_ns = MIN(time_ns, run_signal_ns(run, PROFILE_CPU)),
					 .count = 1,
					 .thread = watched->thread,
					 .stack = model_broken_root(run->model, "not sampled"),
					 .state = STATE_RUNNABLE});
	watched->charged_cpu_ns = watched->seen_cpu_ns;
}

static enum thread_state state_of(const struct sighting *seen)
{
	enum thread_state state =
		seen->object.status ? drafting_state(seen->object.status) : STATE_RUNNABLE;
	if (seen->is_running)
		return STATE_RUNNABLE;
	return state == STATE_RUNNABLE ? STATE_NATIVE_WAIT : state;
}

static void look_at(struct sampler *sampler, struct run *run, const struct task *task,
		    struct watched *watched, int64_t time_ns)
{
	const struct sample *span = sample_at(run, watched->span);
	if (watched->is_known && task->cpu_ns == watched->seen_cpu_ns) {
		if (span)
			note_wall(run, watched,
				  (struct sample){.time_ns = time_ns,
						  .thread = span->thread,
						  .stack = span->stack,
						  .state = span->state});
		return;
	}

	struct sighting seen;
	observer_look(&run->observer, task, WALK_NATIVE_BETWEEN, true, &seen);
	enum thread_state state = state_of(&seen);
	if (state != STATE_RUNNABLE)
		stack_reader_keep_carrier(&run->stacks, state == STATE_NATIVE_WAIT);
	run_learn_name(run, task->tid, seen.object.name);
	string_id name =
		seen.object.name ? seen.object.name : run_thread_name(run, task->tid, task->name);
	struct sample sample = {
		.time_ns = time_ns,
		.count = 1,
		.thread = model_intern_thread(run->model, name, task->tid),
		.stack = stack_reader_stack(&run->stacks,
					    run->stacks.walk.count ? "not walked" : "not read"),
		.state = (uint8_t)state,
	};
	if (!watched->is_known)
		watched->charged_cpu_ns = watched->seen_cpu_ns = sampler->ticks ? 0 : task->cpu_ns;
	watched->is_known = true;
	watched->thread = sample.thread;

	/* What it uses after the CPU profile's end is not for that profile. */
	int64_t used_ns = task->cpu_ns - watched->seen_cpu_ns;
	bool counts_cpu = sampler->last_tick_ns < run_signal_ns(run, PROFILE_CPU);
	watched->seen_cpu_ns = task->cpu_ns;
	if (!counts_cpu)
		watched->charged_cpu_ns += used_ns;
	else if (seen.is_running)
		note_cpu(run, watched, sample);
	note_wall(run, watched, sample);
}

static void forget(struct run *run, struct watched *watched, int64_t time_ns)
{
	if (watched->is_known) {
		extend_span(run, watched, time_ns);
		settle_cpu(run, watched, time_ns);
	}
	*watched = (struct watched){.span = TABLE_NONE, .last_cpu_sample = TABLE_NONE};
}

static void tick(struct sampler *sampler, struct run *run)
{
	struct tasks *tasks = &run->target.tasks;
	int64_t time_ns = sampler->ticks ? run_time_ns(run) : sampler->began_ns;
	tasks_refresh(tasks);
	observer_refresh(&run->observer);
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct watched fresh = {.span = TABLE_NONE, .last_cpu_sample = TABLE_NONE};
		struct watched *watched = table_row(
			&sampler->watched,
			i < sampler->watched.count ? i : table_append(&sampler->watched, &fresh));
		const struct task *task = tasks_live(tasks, i);
		if (watched && task)
			look_at(sampler, run, task, watched, time_ns);
		else if (watched)
			forget(run, watched, time_ns);
	}
	sampler->last_tick_ns = time_ns;
	sampler->ticks++;
}

static void schedule(struct sampler *sampler, struct run *run, int64_t cost_ns)
{
	/* The first round reads every stack, which says nothing about the cost of the others. */
	int64_t affordable_ns = (int64_t)((double)cost_ns * 100 / run->request->cpu_budget_percent);
	int64_t gap_ns = sampler->ticks > 1 ? MAX(sampler->interval_ns, affordable_ns)
					    : sampler->interval_ns;
	sampler->slowed |= gap_ns > 2 * sampler->interval_ns;
	sampler->next_ns = run->now_ns + gap_ns * 3 / 4 + clock_jitter_ns(run->now_ns, gap_ns / 2);
}

static void start(struct sampler *sampler, struct run *run)
{
	int64_t asked_ns = run->request->signals[PROFILE_WALL].interval;
	sampler->interval_ns = asked_ns ? MAX(asked_ns, INTERVAL_MIN_NS) : INTERVAL_NS;
	for (enum profile_kind kind = PROFILE_CPU; kind <= PROFILE_WALL; kind++)
		if (run_signal_ns(run, kind))
			sampler->interval_ns = MAX(sampler->interval_ns,
						   run->request->signals[kind].least_interval);
	sampler->watched = table_of(sizeof(struct watched), 0, TASKS_MAX);

	/* It starts with the window, or later where the agent has failed later. */
	sampler->began_ns = run_time_ns(run) < sampler->interval_ns ? 0 : run_time_ns(run);
	sampler->started = run_open_observer(run, &sampler->obstacle) == 0;
	sampler->stopped = !sampler->started;
}

static void begin(void *state, struct run *run)
{
	struct sampler *sampler = state;
	sampler->stopped = !run_signal_ns(run, PROFILE_CPU) && !run_signal_ns(run, PROFILE_WALL);
}

static bool step(void *state, struct run *run)
{
	struct sampler *sampler = state;
	if (!sampler->stopped && !sampler->started && run->origin_ns && !run_has_agent(run) &&
	    !run_is_over(run))
		start(sampler, run);
	if (sampler->stopped || !sampler->started)
		return false;

	int64_t last_ns = MAX(run_signal_ns(run, PROFILE_CPU), run_signal_ns(run, PROFILE_WALL));
	sampler->stopped = run_has_agent(run) || run_is_over(run) || run_time_ns(run) >= last_ns;
	if (sampler->stopped)
		sampler->ended_ns = run_time_ns(run);
	if (sampler->stopped ? run->cut.code != ERROR_GONE : run->now_ns >= sampler->next_ns) {
		int64_t began_ns = clock_own_cpu_ns();
		tick(sampler, run);
		schedule(sampler, run, clock_own_cpu_ns() - began_ns);
	}
	if (!sampler->stopped)
		waiting_until(&run->waiting, MIN(sampler->next_ns, run->origin_ns + last_ns));
	return false;
}

static void finish(void *state, struct run *run)
{
	struct sampler *sampler = state;
	for (uint32_t i = 0; i < sampler->watched.count; i++)
		forget(run, table_row(&sampler->watched, i), sampler->ended_ns);
	table_deinit(&sampler->watched);
	if (sampler->obstacle.code)
		run_add_outcome(run, "outside",
				run->agent == AGENT_ABSENT ? OUTCOME_FAILED : OUTCOME_SKIPPED,
				&sampler->obstacle);
	if (!sampler->started)
		return;

	for (enum profile_kind kind = PROFILE_CPU; kind <= PROFILE_WALL; kind++)
		if (run_signal_ns(run, kind) > sampler->began_ns)
			run->model->profiles[kind] = (struct profile){
				.taken = true,
				.engine = model_intern(run->model, STRING_OWN, "outside"),
				.interval = sampler->interval_ns,
				.duration_ns = MIN(sampler->ended_ns, run_signal_ns(run, kind)) -
					       sampler->began_ns,
			};
	struct error remark = {0};
	if (run->observer.was_refused)
		error_set(&remark, ERROR_PERMISSION, "allow ptrace",
			  "running threads have no stacks, as jdiag may not stop them");
	else if (sampler->slowed)
		error_set(&remark, ERROR_LIMIT, NULL,
			  "the rate was lowered to keep within the CPU budget; totals are still "
			  "true");
	run_add_outcome(run, "outside", run->observer.was_refused ? OUTCOME_PARTIAL : OUTCOME_OK,
			&remark);
}

const struct collector sampler_collector = {sizeof(struct sampler), begin, step, finish};
