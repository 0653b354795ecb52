#include "collectors/perf/cpu_sampler.h"

#include <sys/param.h>

#include "collectors/plan/sampling.h"
#include "collectors/session/facts.h"

/* The time between two readings of the ring buffers is such that they are at most this full. */
#define RING_FILL_DIVISOR 3
#define READ_GAP_MAX_NS (100 * NS_PER_MS)

/* A sample must be walked before its classes are unloaded. */
#define UNLOADING_READ_GAP_NS (4 * NS_PER_MS)
#define UNLOADING_HOLDS_NS (2 * NS_PER_SECOND)

#define PERIOD_NS NS_PER_SECOND
#define SLOWDOWN_MAX 64

/* What the kernel spends in the JVM's threads, as measured in a virtual machine. */
#define SAMPLE_COST_NS (10 * NS_PER_US)
#define SWITCH_COST_NS (4 * NS_PER_US)

/* The agent takes over if this many stacks, and this share of the latest ones, have a fault. */
#define FAULTY_MIN_COUNT 3
#define BROKEN_MIN_COUNT 8 /* any JVM has a few, and by chance they can come together */
#define TOO_DEEP_MIN_SHARE 0.005
#define BROKEN_MIN_SHARE 0.03
#define UNCERTAIN_NAME_MIN_SHARE 0.05
#define LATEST_SAMPLES 1000

/* If jdiag is this late, the threads' CPU times include too much from after the profile. */
#define LATE_NS (30 * NS_PER_MS)

void cpu_sampler_init(struct cpu_sampler *sampler, struct perf_threads *threads,
		      struct perf_stacks *stacks, struct perf_request request)
{
	struct capture_session *session = threads->session;
	*sampler =
		(struct cpu_sampler){.session = session,
				     .scope = request.scope,
				     .interval_ns = request_interval(session->request, PROFILE_CPU),
				     .slowdown = 1};
	cpu_samples_init(&sampler->samples, threads, stacks);
	request.source = PERF_SOURCE_CPU_CLOCK;
	request.period = sampler->interval_ns;
	session->perf_has_cpu =
		perf_events_open(&sampler->events, &request, &sampler->why_stopped) == 0;
}

void cpu_sampler_deinit(struct cpu_sampler *sampler)
{
	perf_events_deinit(&sampler->events);
	cpu_samples_deinit(&sampler->samples);
}

static void charge_kernel(struct cpu_sampler *sampler, int64_t cost_ns)
{
	sampler->kernel_cost_ns += cost_ns;
	sampler->period.cost_ns += cost_ns;
}

static void on_record(void *context, const struct perf_record *record)
{
	struct cpu_sampler *sampler = context;
	struct capture_session *session = sampler->session;
	if (record->kind == PERF_THREAD_NAME) {
		perf_threads_set_kernel_name(sampler->samples.threads, record);
	} else if (record->kind == PERF_SWITCH_OUT) {
		charge_kernel(sampler, SWITCH_COST_NS);
	} else if (record->kind == PERF_STACK_SAMPLE &&
		   record->time_ns - session->origin_ns <
			   session_profile_ns(session, PROFILE_CPU)) {
		charge_kernel(sampler, SAMPLE_COST_NS);
		cpu_samples_add(&sampler->samples, record,
				sampler->interval_ns * sampler->slowdown);
	}
}

static int64_t read_gap_ns(const struct cpu_sampler *sampler)
{
	if (stack_reader_has_unloaded(&sampler->session->stacks, UNLOADING_HOLDS_NS))
		return MIN(UNLOADING_READ_GAP_NS, sampler->interval_ns * sampler->slowdown);
	int64_t capacity = (int64_t)(sampler->events.ring_bytes / PERF_RECORD_MAX_BYTES);
	return MIN(capacity * sampler->interval_ns * sampler->slowdown / RING_FILL_DIVISOR,
		   READ_GAP_MAX_NS);
}

static void read_samples(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	int64_t before_ns = clock_own_cpu_ns();
	uint32_t too_deep_before = sampler->samples.too_deep;
	stack_reader_refresh(&session->stacks);
	memory_cache_begin(&session->target.memory);
	sampler->period.had_full_ring |= perf_events_read(&sampler->events, on_record, sampler);
	memory_cache_end(&session->target.memory);
	cpu_samples_end_batch(&sampler->samples);
	sampler->too_deep += sampler->samples.too_deep - too_deep_before;
	sampler->period.cost_ns += clock_own_cpu_ns() - before_ns;
	sampler->next_read_ns = session->now_ns + read_gap_ns(sampler);
}

static void calibrate(struct cpu_sampler *sampler, uint64_t lost)
{
	cpu_samples_calibrate(&sampler->samples,
			      sampler->period.had_full_ring || lost > sampler->period.lost_before ||
				      sampler->scope == PERF_SCOPE_THREADS_IN_USER_MODE);
}

/* A thread's own timer never fires if the thread ends first, or if it is always in the kernel. */
static void add_unsampled_rest(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	int64_t cpu_ns = target_read_cpu_ns(&session->target);
	struct sample rest = {.time_ns = sampler->ended_ns - 1,
			      .weight =
				      cpu_ns - sampler->process_cpu_ns - sampler->samples.total_ns,
			      .count = 1,
			      .stack = model_broken_root(session->model, "not sampled"),
			      .profile = PROFILE_CPU,
			      .state = STATE_RUNNABLE};
	if (cpu_ns >= 0 && sampler->process_cpu_ns >= 0 && rest.weight > 2 * sampler->interval_ns)
		model_add_sample(session->model, &rest);
}

static void stop(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	int64_t time_ns = session_time_ns(session);
	sampler->ended_ns = MAX(1, MIN(time_ns, session_profile_ns(session, PROFILE_CPU)));
	perf_events_disable(&sampler->events);
	read_samples(sampler);
	sampler->lost = perf_events_count_lost(&sampler->events);
	if (time_ns - sampler->ended_ns < LATE_NS) {
		calibrate(sampler, sampler->lost);
		if (sampler->scope != PERF_SCOPE_CPUS)
			add_unsampled_rest(sampler);
	}
	perf_events_deinit(&sampler->events);
}

/* Why the agent's samples would be better, or NULL. */
static const char *find_weakness(struct cpu_sampler *sampler)
{
	struct cpu_samples *samples = &sampler->samples;
	if (samples->too_deep >= MAX(FAULTY_MIN_COUNT, samples->count * TOO_DEEP_MIN_SHARE))
		return "perf events copy only 64 KiB of a stack, and this JVM has deeper ones";
	if (samples->broken >= MAX(BROKEN_MIN_COUNT, samples->count * BROKEN_MIN_SHARE))
		return "too many of the stacks from perf events could not be walked";
	if (samples->threads->uncertain >=
	    MAX(FAULTY_MIN_COUNT, samples->count * UNCERTAIN_NAME_MIN_SHARE))
		return "the JVM's threads are renamed too often for perf events to get their names";
	if (samples->count >= LATEST_SAMPLES)
		samples->count = samples->too_deep = samples->broken = samples->threads->uncertain =
			0;
	return NULL;
}

static void hand_over_if_better(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	bool may_hand_over = session->agent.phase == AGENT_RUNNING &&
			     session->agent.cpu_is_paused &&
			     session->agent.profiles & 1U << PROFILE_CPU &&
			     session->request->engine != ENGINE_PERF;
	const char *weakness = may_hand_over ? find_weakness(sampler) : NULL;
	if (!weakness)
		return;
	stop(sampler);
	error_set(&sampler->why_stopped, ERROR_UNSUPPORTED,
		  "to have kernel frames all the time, use --engine perf",
		  "the agent took the CPU samples after the first %.1f s, because %s",
		  (double)sampler->ended_ns / 1e9, weakness);
	perf_stacks_give_up_symbols(sampler->samples.stacks);
	session->perf_has_cpu = false;
	session_wake(session);
}

/* The budget is a share of the JVM's CPU use, or of one core if that is more. */
static void keep_budget(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	const struct cpu_period *period = &sampler->period;
	int64_t base_ns = MAX(session->now_ns - period->started_ns,
			      sampler->samples.total_ns - period->total_before_ns);
	double excess = (double)period->cost_ns * 100 /
			((double)base_ns * session->request->cpu_budget_percent);
	if (sampler->scope != PERF_SCOPE_CPUS) {
		if (excess > 1)
			error_set(
				&sampler->why_stopped, ERROR_LIMIT,
				"leave out --engine perf, or run jdiag as root or with CAP_PERFMON",
				"perf events on each thread were stopped after %.1f s, because "
				"they "
				"add to every context switch, and exceeded the CPU budget",
				(double)session_time_ns(session) / 1e9);
		return;
	}
	uint32_t slowdown = sampler->slowdown;
	while (slowdown < excess * sampler->slowdown && slowdown < SLOWDOWN_MAX)
		slowdown *= 2;
	if (excess < 0.25 && slowdown > 1)
		slowdown /= 2;
	if (slowdown != sampler->slowdown)
		perf_events_set_period(&sampler->events, sampler->interval_ns * slowdown);
	sampler->slowdown = slowdown;
	sampler->peak_slowdown = MAX(sampler->peak_slowdown, slowdown);
}

static void begin_period(struct cpu_sampler *sampler)
{
	sampler->period = (struct cpu_period){.started_ns = sampler->session->now_ns,
					      .total_before_ns = sampler->samples.total_ns,
					      .lost_before = sampler->events.reported_lost};
}

static void end_period(struct cpu_sampler *sampler)
{
	calibrate(sampler, sampler->events.reported_lost);
	if (perf_stacks_prepare(sampler->samples.stacks, 0))
		cpu_samples_flush(&sampler->samples);
	keep_budget(sampler);
	begin_period(sampler);
}

static void start(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	sampler->has_started = session_open_memory(session, &sampler->why_stopped) == 0;
	if (!sampler->has_started) {
		perf_events_deinit(&sampler->events);
		session->perf_has_cpu = false;
		session_wake(session);
		return;
	}
	if (sampler->scope != PERF_SCOPE_CPUS)
		sampler->process_cpu_ns = target_read_cpu_ns(&session->target);
	perf_events_enable(&sampler->events);
	begin_period(sampler);
}

bool cpu_sampler_step(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	if (session->perf_has_cpu && !sampler->has_started)
		start(sampler);
	if (!sampler->has_started || sampler->ended_ns)
		return false;

	/* A little early, if that saves waking up for it. */
	int64_t end_ns = session->origin_ns + session_profile_ns(session, PROFILE_CPU);
	if (session->now_ns >= end_ns || session_is_over(session)) {
		stop(sampler);
	} else if (session->now_ns >= sampler->next_read_ns - read_gap_ns(sampler) / 2) {
		read_samples(sampler);
		hand_over_if_better(sampler);
		if (!sampler->ended_ns && session->now_ns - sampler->period.started_ns >= PERIOD_NS)
			end_period(sampler);
		if (!sampler->ended_ns && sampler->why_stopped.code)
			stop(sampler);
	}
	if (!sampler->ended_ns)
		poll_set_add_deadline(&session->polls, MIN(sampler->next_read_ns, end_ns));
	return !sampler->ended_ns;
}

/* What the user should know about a profile that perf events took to its end. */
static struct error describe_limits(const struct cpu_sampler *sampler)
{
	struct error note = {0};
	if (sampler->lost)
		error_set(&note, ERROR_LIMIT,
			  "give jdiag more CPU time, or use a longer --cpu-interval",
			  "jdiag did not read the kernel's samples in time, and some were lost");
	else if (sampler->too_deep >= FAULTY_MIN_COUNT)
		error_set(&note, ERROR_LIMIT, "--engine copy takes up to 256 KiB",
			  "some stacks are truncated, because perf events copy only 64 KiB");
	else if (sampler->scope == PERF_SCOPE_THREADS_IN_USER_MODE)
		error_set(&note, ERROR_PERMISSION, "run jdiag as root, or with CAP_PERFMON",
			  "this user may not sample the kernel, so the time in it has no stack");
	else if (sampler->samples.threads->uncertain >=
		 MAX(FAULTY_MIN_COUNT, sampler->samples.count * UNCERTAIN_NAME_MIN_SHARE))
		error_set(&note, ERROR_LIMIT, "--engine copy reads a thread's name at each sample",
			  "the JVM's threads are renamed so often that many samples have another "
			  "name of their thread");
	else if (sampler->peak_slowdown > 1)
		error_set(&note, ERROR_LIMIT, NULL,
			  "to stay within the CPU budget, the sampling rate was divided by up to "
			  "%u; the totals are still correct",
			  sampler->peak_slowdown);
	return note;
}

void cpu_sampler_finish(struct cpu_sampler *sampler)
{
	struct capture_session *session = sampler->session;
	struct model *model = session->model;
	bool is_named = session->request->engine == ENGINE_PERF;
	perf_stacks_prepare(sampler->samples.stacks, INT64_MAX);
	cpu_samples_flush(&sampler->samples);
	if (sampler->why_stopped.code && (sampler->has_started || is_named))
		session_add_outcome(session, "perf", is_named ? OUTCOME_PARTIAL : OUTCOME_OK,
				    &sampler->why_stopped);
	if (!sampler->has_started)
		return;

	struct profile *profile = &model->profiles[PROFILE_CPU];
	profile->lost += MAX(sampler->lost, sampler->events.reported_lost);
	model_set_number(model, FACT_SAMPLING_CPU_NS,
			 model_fact_number(model, FACT_SAMPLING_CPU_NS, 0) +
				 sampler->kernel_cost_ns);
	if (!session->perf_has_cpu)
		return;
	profile->taken = true;
	profile->engine = model_intern(model, STRING_TRUSTED, engine_name(ENGINE_PERF));
	profile->interval = sampler->interval_ns;
	profile->duration_ns =
		sampler->ended_ns /* it is 0 in a checkpoint */
			? sampler->ended_ns
			: MIN(session_time_ns(session), session_profile_ns(session, PROFILE_CPU));
	struct error note = describe_limits(sampler);
	session_add_outcome(session, profile_name(PROFILE_CPU), OUTCOME_OK, &note);
	facts_record_precision(&session->target, model);
}
