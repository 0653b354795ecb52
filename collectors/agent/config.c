#include "collectors/agent/config.h"

#include <sys/param.h>

#include "collectors/plan/probe.h"
#include "collectors/session/facts.h"

/* Beyond the capture's end, for its last thread dump. Each signal still stops at its own time. */
#define LEASE_MARGIN_NS (2 * NS_PER_SECOND)
#define DUMP_ALLOWANCE_NS (30 * NS_PER_SECOND)

#define UNSAMPLED_WORTH_TELLING 0.1 /* of the CPU time, and of a core */

static const int64_t default_intervals[SIGNAL_COUNT] = {
	[SIGNAL_CPU] = NS_PER_SECOND / 99,
	[SIGNAL_WALL] = 50 * NS_PER_MS,
	[SIGNAL_ALLOC] = COLLECT_ALLOC_INTERVAL,
};

static const uint8_t protocol_engines[] = {
	[ENGINE_AGCT] = PROTOCOL_ENGINE_AGCT,
	[ENGINE_COPY] = PROTOCOL_ENGINE_COPY,
	[ENGINE_SAFEPOINT] = PROTOCOL_ENGINE_SAFEPOINT,
};

static int64_t lease_for(const struct run *run)
{
	const struct collect_request *request = run->request;
	if (request->duration_ns)
		return MAX(request->duration_ns - run_time_ns(run), 0) + LEASE_MARGIN_NS;
	return MIN(request->dumps * (request->dump_every_ns + DUMP_ALLOWANCE_NS),
		   COLLECT_MAX_DURATION_NS);
}

/* Without the right to stop a running thread, a dump needs a recent sample of it. */
static void sample_for_dumps(struct terms *terms, const struct run *run)
{
	const struct collect_request *request = run->request;
	if (!run->plan.memory_obstacle.code || !request->dumps ||
	    terms->plan.engine != ENGINE_COPY || terms->plan.withheld[PROFILE_CPU].code ||
	    MAX(run_signal_ns(run, PROFILE_CPU), run_signal_ns(run, PROFILE_WALL)) >=
		    request->duration_ns)
		return;
	terms->samples_for_dumps = true;
	terms->start.duration_ns[SIGNAL_CPU] = terms->start.lease_ns;
}

void terms_draw_up(struct terms *terms, struct run *run, const struct record_hello *hello)
{
	const struct collect_request *request = run->request;
	const struct sampling_plan *plan = &terms->plan;
	bool can_walk = stack_reader_can_walk(&run->stacks);
	enum protocol_walking walking = request->cross_check ? WALKING_ALWAYS : WALKING_ON_FAILURE;
	situation_observe_for_sampling(&run->target, &run->situation);
	struct agent_traits traits = {hello->has_agct, hello->has_jvmti, can_walk};
	terms->plan = sampling_plan_make(&run->situation, request, traits);
	if (plan->uses_jvmti && !traits.has_jvmti) {
		situation_observe_for_jvmti(&run->target, &run->situation);
		terms->plan = sampling_plan_make(&run->situation, request, traits);
	}
	terms->start = (struct record_start){
		.header = {sizeof terms->start, RECORD_START},
		.lease_ns = lease_for(run),
		.budget_permille = (uint32_t)MAX(1, request->cpu_budget_percent * 10),
		.engine = protocol_engines[plan->engine],
		.walking = (uint8_t)(can_walk ? walking : WALKING_NEVER),
		.wall_may_signal = plan->may_interrupt,
		.uses_jvmti = plan->uses_jvmti,
		.names_methods = plan->names_methods,
		.has_virtual_threads = target_has(&run->target, FEATURE_VIRTUAL_THREADS),
		.has_handshakes = target_has(&run->target, FEATURE_HANDSHAKES),
	};
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++) {
		const struct signal_request *asked = &request->signals[profile_of_signal(signal)];
		if (!plan->withheld[profile_of_signal(signal)].code)
			terms->start.duration_ns[signal] =
				MAX(asked->duration_ns - run_time_ns(run), 0);
		terms->start.interval[signal] =
			asked->interval ? asked->interval
					: MAX(default_intervals[signal], asked->least_interval);
	}
	int64_t *duration_ns = terms->start.duration_ns;
	duration_ns[SIGNAL_ALLOC] = MAX(duration_ns[SIGNAL_ALLOC], duration_ns[SIGNAL_LIVE]);
	terms->start.interval[SIGNAL_LIVE] = terms->start.interval[SIGNAL_ALLOC];
	sample_for_dumps(terms, run);
}

static bool follows_allocations(enum protocol_signal signal)
{
	return signal == SIGNAL_ALLOC || signal == SIGNAL_LIVE;
}

static void explain_refusal(enum protocol_signal signal, uint8_t refusal, struct error *reason)
{
	if (refusal == REFUSAL_UNSUPPORTED && follows_allocations(signal))
		error_set(reason, ERROR_UNSUPPORTED, "--jfr gets allocations from Flight Recorder",
			  "allocation sampling needs Java 11 or later");
	else if (refusal == REFUSAL_TAKEN)
		error_set(reason, ERROR_BUSY, "stop the other profiler's allocation sampling",
			  "another agent is sampling allocations, and the JVM allows only one");
	else if (refusal == REFUSAL_NO_SIGNAL)
		error_set(reason, ERROR_BUSY, "use --no-agent",
			  "SIGSTKFLT, SIGPWR, SIGVTALRM and SIGPROF are all in use in the JVM");
	else if (refusal == REFUSAL_NO_RESOURCES)
		error_set(reason, ERROR_MEMORY, "use --no-agent",
			  "the agent's thread could not join the JVM, which may be out of memory");
	else
		error_set(reason, ERROR_UNSUPPORTED, "use `jdiag threaddump`",
			  "this JVM lacks what the agent needs for this");
}

static const char *engine_of(const struct terms *terms, enum protocol_signal signal)
{
	if (follows_allocations(signal) || signal == SIGNAL_LOCK)
		return "jvmti";
	return engine_name(terms->plan.engine);
}

static double share_not_sampled(struct model *model)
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
	double least_ns =
		(double)model->profiles[PROFILE_CPU].duration_ns * UNSAMPLED_WORTH_TELLING;
	return missed > least_ns ? missed / all : 0;
}

/* What the user should know about a profile that was taken. */
static enum outcome_status judge(const struct terms *terms, const struct run *run,
				 enum protocol_signal signal, struct error *remark)
{
	const struct profile *profile = &run->model->profiles[profile_of_signal(signal)];
	int64_t asked_ns = run->request->signals[profile_of_signal(signal)].duration_ns;
	uint32_t slowdown = terms->status.peak_slowdown[signal];
	if (profile->duration_ns < asked_ns - MAX(asked_ns / 50, 100 * NS_PER_MS)) {
		if (!run->cut.code)
			error_set(remark, ERROR_TIMEOUT, NULL,
				  "the agent sampled for only %.1f s of %.1f s",
				  (double)profile->duration_ns / 1e9, (double)asked_ns / 1e9);
		return OUTCOME_PARTIAL;
	}
	if (signal == SIGNAL_CPU && terms->status.missed_threads) {
		error_set(remark, ERROR_LIMIT,
			  "raise the JVM's limit of pending signals (ulimit -i)",
			  "%u threads got no timer, and have no stacks",
			  terms->status.missed_threads);
		return OUTCOME_PARTIAL;
	}
	double unsampled = signal == SIGNAL_CPU ? share_not_sampled(run->model) : 0;
	if (unsampled > UNSAMPLED_WORTH_TELLING)
		error_set(remark, ERROR_UNSUPPORTED,
			  "jdiag report --by-thread shows the threads' names",
			  "%.0f%% of the CPU time has no stack: its threads ended or went to sleep "
			  "between two of the kernel's ticks, and no timer could fire",
			  unsampled * 100);
	else if (slowdown > 1)
		error_set(remark, ERROR_LIMIT, NULL,
			  "to keep within the CPU budget, the rate was divided by up to %u; totals "
			  "are still true",
			  slowdown);
	return OUTCOME_OK;
}

/*
 * A wait that was sampled began with the taking of a stack, and so found another place in the queue
 * than those that it stands for. Their true sum is known, and is shared out as the samples suggest.
 */
static void correct_thinned_waits(struct model *model, uint32_t true_ms)
{
	double estimate_ns = 0;
	struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->weight > sample->span_ns)
			estimate_ns += (double)(sample->weight - sample->span_ns);
	for (uint32_t i = 0; true_ms && (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->weight > sample->span_ns)
			sample->weight = sample->span_ns +
					 (int64_t)((double)(sample->weight - sample->span_ns) /
						   estimate_ns * true_ms * NS_PER_MS);
}

static void record_signal(const struct terms *terms, struct run *run, enum protocol_signal signal)
{
	enum profile_kind kind = profile_of_signal(signal);
	const struct signal_request *asked = &run->request->signals[kind];
	struct error remark = terms->plan.withheld[kind];
	if (!remark.code && terms->refusal[signal])
		explain_refusal(signal, terms->refusal[signal], &remark);
	if (remark.code && kind == PROFILE_ALLOC && run->jfr_stands_in)
		return;
	if (terms->plan.withheld[kind].code && kind == PROFILE_LOCK && run->observer.is_open) {
		error_prefix(&remark, "sampled from outside");
		run_add_outcome(run, profile_name(kind), OUTCOME_OK, &remark);
		return;
	}
	if (remark.code) {
		bool is_normal = follows_allocations(signal) && !asked->named;
		run_add_outcome(run, profile_name(kind),
				is_normal ? OUTCOME_SKIPPED : OUTCOME_FAILED, &remark);
		return;
	}

	/* The first seconds may have been sampled from outside. */
	struct profile *profile = &run->model->profiles[kind];
	profile->taken = true;
	profile->engine = model_intern(run->model, STRING_OWN, engine_of(terms, signal));
	profile->interval = terms->start.interval[signal];
	int64_t granted_ns = MIN(terms->start.duration_ns[signal], asked->duration_ns);
	profile->duration_ns += MAX(0, MIN(granted_ns, terms->status.time_ns));
	profile->lost += MIN(terms->status.lost[signal], UINT32_MAX);
	run_add_outcome(run, profile_name(kind), judge(terms, run, signal, &remark), &remark);
}

void terms_record(const struct terms *terms, struct run *run)
{
	const int64_t *duration_ns = terms->start.duration_ns;
	const struct error *remark = &terms->plan.remark;
	bool uses_engine = duration_ns[SIGNAL_CPU] || duration_ns[SIGNAL_WALL];
	run_add_outcome(run, "agent",
			uses_engine && remark->code == ERROR_REFUSED ? OUTCOME_PARTIAL : OUTCOME_OK,
			uses_engine ? remark : NULL);
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		if (run->request->signals[profile_of_signal(signal)].duration_ns)
			record_signal(terms, run, signal);
	if (run->request->duration_ns && (terms->plan.uses_jvmti || uses_engine)) {
		struct profile *threads = &run->model->profiles[PROFILE_THREADS];
		threads->taken = true;
		threads->engine = model_intern(run->model, STRING_OWN,
					       terms->plan.uses_jvmti ? "jvmti" : "copy");
		threads->duration_ns =
			MAX(0, MIN(run->request->duration_ns, terms->status.time_ns));
	}
	correct_thinned_waits(run->model, terms->status.thinned_wait_ms);
	if (run->virtual_waits.reports == REPORTS_ALL &&
	    (terms->status.peak_slowdown[SIGNAL_LOCK] > 1 || terms->status.lost[SIGNAL_LOCK]))
		run->virtual_waits.reports = REPORTS_SOME;
	model_set_number(run->model, FACT_SAMPLING_CPU_NS, MAX(terms->status.cost_ns, 0));
	facts_record_precision(&run->target, run->model);
}
