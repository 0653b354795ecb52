#include "collectors/agent/config.h"

#include <math.h>
#include <sys/param.h>

#include "collectors/session/facts.h"

/* Added to the capture's duration, for its last thread dump. Each event still stops on time. */
#define LEASE_MARGIN_NS (2 * NS_PER_SECOND)
#define DUMP_TIMEOUT_NS (30 * NS_PER_SECOND)

#define UNSAMPLED_WARNING_SHARE 0.1 /* of the CPU time, and of a core */

static const uint8_t protocol_engines[] = {
	[ENGINE_AGCT] = PROTOCOL_ENGINE_AGCT,
	[ENGINE_COPY] = PROTOCOL_ENGINE_COPY,
	[ENGINE_SAFEPOINT] = PROTOCOL_ENGINE_SAFEPOINT,
};

static int64_t lease_for(const struct capture_session *session)
{
	const struct collect_request *request = session->request;
	if (request->duration_ns)
		return MAX(request->duration_ns - session_time_ns(session), 0) + LEASE_MARGIN_NS;
	return MIN(request->dumps * (request->dump_every_ns + DUMP_TIMEOUT_NS),
		   COLLECT_MAX_DURATION_NS);
}

/* Without the right to stop a running thread, a dump needs a recent sample of it. */
static void extend_cpu_for_dumps(struct agent_config *config, const struct capture_session *session)
{
	const struct collect_request *request = session->request;
	if (!session->plan.why_no_memory.code || !request->dumps ||
	    config->plan.engine != ENGINE_COPY || config->plan.withheld[PROFILE_CPU].code ||
	    MAX(session_profile_ns(session, PROFILE_CPU),
		session_profile_ns(session, PROFILE_WALL)) >= request->duration_ns)
		return;
	config->extends_cpu_for_dumps = true;
	config->start.duration_ns[EVENT_CPU] = config->start.lease_ns;
}

/* A shorter capture samples faster, but not so much that its cost grows in proportion. */
static uint32_t enough_samples_per_second(const struct collect_request *request,
					  int64_t duration_ns)
{
	double factor = request->mode == CAPTURE_WATCH
				? 1
				: sqrt((double)ENOUGH_SAMPLES_NS / (double)MAX(duration_ns, 1));
	return (uint32_t)(MIN(MAX(factor, 1), SHORT_CAPTURE_MAX_FACTOR) * ENOUGH_SAMPLES *
			  NS_PER_SECOND / ENOUGH_SAMPLES_NS);
}

static struct sampling_plan make_plan(struct capture_session *session,
				      const struct record_hello *hello)
{
	struct agent_capabilities capabilities = {hello->has_agct, hello->has_jvmti,
						  stack_reader_can_walk(&session->stacks)};
	return sampling_plan_make(&session->probe, session->request, capabilities);
}

bool agent_config_would_create_jvmti(struct capture_session *session,
				     const struct record_hello *hello)
{
	return !hello->has_jvmti && make_plan(session, hello).uses_jvmti;
}

void agent_config_init(struct agent_config *config, struct capture_session *session,
		       const struct record_hello *hello)
{
	const struct collect_request *request = session->request;
	const struct sampling_plan *plan = &config->plan;
	bool can_walk = stack_reader_can_walk(&session->stacks);
	enum protocol_copy_mode copy_mode = request->cross_check ? COPY_ALWAYS : COPY_ON_FAILURE;
	config->plan = make_plan(session, hello);
	config->start = (struct record_start){
		.header = {sizeof config->start, RECORD_START},
		.lease_ns = lease_for(session),
		.budget_permille = (uint32_t)MAX(1, request->cpu_budget_percent * 10),
		.engine = protocol_engines[plan->engine],
		.copy_mode = (uint8_t)(can_walk ? copy_mode : COPY_NEVER),
		.wall_may_signal = plan->may_interrupt,
		.uses_jvmti = plan->uses_jvmti,
		.resolves_methods = plan->resolves_methods,
		.has_virtual_threads = target_has(&session->target, FEATURE_VIRTUAL_THREADS),
		.has_handshakes = target_has(&session->target, FEATURE_HANDSHAKES),
	};
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++) {
		const struct profile_request *asked = &request->profiles[profile_of_event(event)];
		if (!plan->withheld[profile_of_event(event)].code)
			config->start.duration_ns[event] =
				MAX(asked->duration_ns - session_time_ns(session), 0);
		config->start.interval[event] = request_interval(request, profile_of_event(event));
	}
	int64_t *duration_ns = config->start.duration_ns;
	duration_ns[EVENT_ALLOC] = MAX(duration_ns[EVENT_ALLOC], duration_ns[EVENT_LIVE]);
	config->start.interval[EVENT_LIVE] = config->start.interval[EVENT_ALLOC];
	const struct profile_request *alloc = &request->profiles[PROFILE_ALLOC];
	if (!alloc->interval)
		config->start.min_alloc_interval =
			(uint32_t)MAX(ADAPTIVE_ALLOC_INTERVAL_MIN_BYTES, alloc->least_interval);
	config->start.alloc_samples_per_second =
		alloc->interval && request->mode != CAPTURE_WATCH
			? PROTOCOL_MAX_SAMPLES_PER_SECOND
			: enough_samples_per_second(request, duration_ns[EVENT_ALLOC]);
	config->start.lock_samples_per_second =
		enough_samples_per_second(request, duration_ns[EVENT_LOCK]);
	extend_cpu_for_dumps(config, session);
	config->start.cpu_is_paused = session->agent.cpu_is_paused =
		session->perf_has_cpu && can_walk;
}

static bool uses_allocation_sampling(enum protocol_event event)
{
	return event == EVENT_ALLOC || event == EVENT_LIVE;
}

static void explain_start_error(enum protocol_event event, uint8_t start_error,
				struct error *reason)
{
	if (start_error == START_UNSUPPORTED && uses_allocation_sampling(event))
		error_set(reason, ERROR_UNSUPPORTED, "--jfr gets allocations from Flight Recorder",
			  "allocation sampling needs Java 11 or later");
	else if (start_error == START_CAPABILITY_TAKEN)
		error_set(reason, ERROR_BUSY, "stop the other profiler's allocation sampling",
			  "another agent is sampling allocations, and the JVM allows only one");
	else if (start_error == START_NO_FREE_SIGNAL)
		error_set(reason, ERROR_BUSY, "use --no-agent",
			  "SIGSTKFLT, SIGPWR, SIGVTALRM and SIGPROF are all in use in the JVM");
	else if (start_error == START_ATTACH_FAILED)
		error_set(reason, ERROR_MEMORY, "use --no-agent",
			  "the agent's thread could not attach to the JVM, which may be out of "
			  "memory");
	else
		error_set(reason, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
			  "this JVM lacks a feature that the agent needs for this profile");
}

static const char *engine_of(const struct agent_config *config, enum protocol_event event)
{
	if (uses_allocation_sampling(event) || event == EVENT_LOCK)
		return "jvmti";
	return engine_name(config->plan.engine);
}

static double unsampled_cpu_share(struct model *model)
{
	stack_id none = model_broken_root(model, "not sampled");
	double all = 0, missed = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile == PROFILE_CPU) {
			all += (double)sample->weight;
			missed += sample->stack == none ? (double)sample->weight : 0;
		}
	}
	double threshold_ns =
		(double)model->profiles[PROFILE_CPU].duration_ns * UNSAMPLED_WARNING_SHARE;
	return missed > threshold_ns ? missed / all : 0;
}

/* What the user should know about a profile that was taken. */
static enum outcome_status outcome_status_of(const struct agent_config *config,
					     const struct capture_session *session,
					     enum protocol_event event, struct error *warning)
{
	const struct profile *profile = &session->model->profiles[profile_of_event(event)];
	int64_t asked_ns = session->request->profiles[profile_of_event(event)].duration_ns;
	uint32_t slowdown = config->status.peak_slowdown[event];
	if (profile->duration_ns < asked_ns - MAX(asked_ns / 50, 100 * NS_PER_MS)) {
		if (!session->early_end.code)
			error_set(warning, ERROR_TIMEOUT, NULL,
				  "the agent sampled for only %.1f s of %.1f s",
				  (double)profile->duration_ns / 1e9, (double)asked_ns / 1e9);
		return OUTCOME_PARTIAL;
	}
	if (event == EVENT_CPU && config->status.missed_threads) {
		error_set(warning, ERROR_LIMIT,
			  "raise the JVM's limit of pending signals (ulimit -i)",
			  "%u threads got no timer, and have no stacks",
			  config->status.missed_threads);
		return OUTCOME_PARTIAL;
	}
	if (event == EVENT_WALL && config->status.unreached_threads) {
		error_set(warning, ERROR_TIMEOUT, "capture for longer, or use `jdiag threaddump`",
			  "%u threads have no wall-clock samples, because the time was up before "
			  "the agent reached them",
			  config->status.unreached_threads);
		return OUTCOME_PARTIAL;
	}
	double unsampled = event == EVENT_CPU ? unsampled_cpu_share(session->model) : 0;
	if (unsampled > UNSAMPLED_WARNING_SHARE)
		error_set(
			warning, ERROR_UNSUPPORTED,
			"jdiag report --by-thread shows the threads' names",
			"%.0f%% of the CPU time has no stack: its threads are starting or ending, "
			"block the sampling signal, have too little stack for it, or always sleep "
			"at the kernel's ticks",
			unsampled * 100);
	else if (slowdown > 1)
		error_set(warning, ERROR_LIMIT, NULL,
			  "to stay within the CPU budget, the sampling rate was divided by up to "
			  "%u; the totals are still correct",
			  slowdown);
	return OUTCOME_OK;
}

/*
 * Taking a stack delays a sampled wait, so its length is not typical of the skipped waits that it
 * represents. The agent measures the total of those, and this scales the weights to match it.
 */
static void correct_skipped_waits(struct model *model, uint32_t measured_ms)
{
	double estimate_ns = 0;
	struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->weight > sample->span_ns)
			estimate_ns += (double)(sample->weight - sample->span_ns);
	for (uint32_t i = 0; measured_ms && (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->weight > sample->span_ns)
			sample->weight = sample->span_ns +
					 (int64_t)((double)(sample->weight - sample->span_ns) /
						   estimate_ns * measured_ms * NS_PER_MS);
}

static void record_profile(const struct agent_config *config, struct capture_session *session,
			   enum protocol_event event)
{
	enum profile_kind kind = profile_of_event(event);
	const struct profile_request *asked = &session->request->profiles[kind];
	if (session_provider(session, kind) == PROVIDER_PERF)
		return;
	struct error warning = config->plan.withheld[kind];
	if (!warning.code && config->start_error[event])
		explain_start_error(event, config->start_error[event], &warning);
	if (warning.code && session_provider(session, kind) == PROVIDER_JFR)
		return;
	if (config->plan.withheld[kind].code &&
	    session_provider(session, kind) == PROVIDER_OUTSIDE && session->reader.is_open) {
		error_prefix(&warning, "sampled from outside");
		session_add_outcome(session, profile_name(kind), OUTCOME_OK, &warning);
		return;
	}
	if (warning.code) {
		bool is_expected = uses_allocation_sampling(event) && !asked->named;
		session_add_outcome(session, profile_name(kind),
				    is_expected ? OUTCOME_SKIPPED : OUTCOME_FAILED, &warning);
		return;
	}

	/* The first seconds may have been sampled from outside. */
	struct profile *profile = &session->model->profiles[kind];
	profile->taken = true;
	profile->engine = model_intern(session->model, STRING_TRUSTED, engine_of(config, event));
	profile->interval = config->start.interval[event];
	if (uses_allocation_sampling(event))
		profile->interval = MAX(profile->interval, config->status.peak_alloc_interval);
	int64_t configured_ns = MIN(config->start.duration_ns[event], asked->duration_ns);
	profile->duration_ns += MAX(0, MIN(configured_ns, config->status.time_ns));
	profile->lost += MIN(config->status.lost[event], UINT32_MAX);
	session_add_outcome(session, profile_name(kind),
			    outcome_status_of(config, session, event, &warning), &warning);
}

void agent_outcomes_record(const struct agent_config *config, struct capture_session *session)
{
	const int64_t *duration_ns = config->start.duration_ns;
	const struct error *warning = &config->plan.warning;
	bool uses_engine = duration_ns[EVENT_CPU] || duration_ns[EVENT_WALL];
	session_add_outcome(session, "agent",
			    uses_engine && config->plan.overrides_engine ? OUTCOME_PARTIAL
									 : OUTCOME_OK,
			    uses_engine ? warning : NULL);
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		if (session->request->profiles[profile_of_event(event)].duration_ns)
			record_profile(config, session, event);
	if (session->request->duration_ns && (config->plan.uses_jvmti || uses_engine)) {
		struct profile *threads = &session->model->profiles[PROFILE_THREADS];
		threads->taken = true;
		threads->engine = model_intern(session->model, STRING_TRUSTED,
					       config->plan.uses_jvmti ? "jvmti" : "copy");
		threads->duration_ns =
			MAX(0, MIN(session->request->duration_ns, config->status.time_ns));
	}
	correct_skipped_waits(session->model, config->status.skipped_wait_ms);
	if (session->vthread_waits.reports == REPORTS_ALL &&
	    (config->status.has_skipped_waits || config->status.lost[EVENT_LOCK]))
		session->vthread_waits.reports = REPORTS_SOME;
	model_set_number(session->model, FACT_SAMPLING_CPU_NS, MAX(config->status.cost_ns, 0));
	facts_record_precision(&session->target, session->model);
}
