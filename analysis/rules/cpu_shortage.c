/* Rules for a JVM that gets less CPU time than it needs: from its cgroup, or from the machine. */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define CHECK_THROTTLING "throttling"

static void find_throttling(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	if (metrics->throttled_share < THROTTLED_SHARE)
		return;
	bool is_critical = metrics->throttled_share >= THROTTLED_CRITICAL_SHARE;
	struct candidate *candidate = rule_report(
		ctx, is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		"The CPU limit throttles the JVM", "Raise or remove the container's CPU limit.");
	struct finding *finding = &candidate->finding;
	finding->share_of = "periods";
	finding->share = MIN(metrics->throttled_share, 1);
	finding->numbers.cores = MAX(metrics->cores, 0);
	add_evidence(ctx, finding,
		     "Throttled in %s of periods, for %s in all, at a limit of %g cores",
		     describe_share(ctx, metrics->throttled_share, 1),
		     format_time(MAX(metrics->throttled_ns, 0)).text, metrics->available_cores);
}

const struct verdict_rule rule_cpu_throttling = {
	.kind = "cpu-throttling",
	.profile = PROFILE_WALL,
	.check = CHECK_THROTTLING,
	.unavailable_reason = needs_cgroup,
	.apply = find_throttling,
};

/* Threads are ready to run and the JVM's limit allows more cores, but the threads do not run. */
static void find_contention(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct jvm_metrics *metrics = ctx->metrics;
	double runnable = analysis->running - analysis->running_virtual;
	if (!analysis->is_timed || metrics->cores < 0 ||
	    metrics->throttled_share >= THROTTLED_SHARE ||
	    runnable < CONTENTION_THREADS_PER_CORE * metrics->cores + CONTENTION_EXTRA_THREADS ||
	    metrics->cores > metrics->available_cores * CONTENTION_MAX_CPU_SHARE)
		return;
	struct candidate *candidate =
		rule_report(ctx, SEVERITY_NOTE, "Other processes seem to take the CPU",
			    "See what else runs on the machine. In a pod, raise the CPU request.");
	struct finding *finding = &candidate->finding;
	finding->numbers.threads = runnable;
	finding->numbers.cores = metrics->cores;
	add_evidence(ctx, finding, "%s ready to run on average, but the JVM got %.1f of %g cores",
		     describe_thread_count(ctx, runnable), metrics->cores,
		     metrics->available_cores);
}

const struct verdict_rule rule_cpu_contention = {
	.kind = "cpu-contention",
	.profile = PROFILE_WALL,
	.check = CHECK_THROTTLING,
	.unavailable_reason = needs_cgroup,
	.apply = find_contention,
};
