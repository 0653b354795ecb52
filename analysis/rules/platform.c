/* What the JVM and the kernel do to the application. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define SLOW_SAFEPOINT_SHARE 0.15
#define SLOW_SAFEPOINT_SECONDS 0.05 /* each; on a crowded machine threads are slow to stop, too */
#define CRITICAL_THROTTLED_SHARE 0.75
#define MEMORY_NOTED 0.9
#define MEMORY_WARNED 0.95

static bool is_named_as_stalling(const struct thread_analysis *analysis, uint32_t thread_index)
{
	const struct fact *fact;
	for (uint32_t i = 0; (fact = table_row(&analysis->model->facts, i)); i++)
		if (fact->id == FACT_STALLED_BY &&
		    strcmp(model_text(analysis->model, fact->text),
			   analysis_thread_name(analysis, thread_index)) == 0)
			return true;
	return false;
}

static void blame_runners(struct rule_context *ctx, struct finding *finding)
{
	struct thread_analysis *analysis = ctx->analysis;
	bool are_named = model_fact(analysis->model, FACT_STALLED_BY);
	AUTO_ACTIVITY_SET struct activity_set runners = activity_set_of(analysis);
	AUTO_ACTIVITY_SET struct activity_set all = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		enum activity_kind kind = activity_info(analysis, activity)->kind;
		if (kind == ACTIVITY_RUNNING &&
		    (!are_named || is_named_as_stalling(analysis, activity->thread_index)))
			activity_set_add(&runners, activity);
		if (kind == ACTIVITY_RUNNING || kind == ACTIVITY_VM_BLOCKED)
			activity_set_add(&all, activity);
	}
	if (runners.samples) {
		const struct stack_state *stack_state = activity_set_heaviest(&runners);
		give_evidence(ctx, finding, "Running meanwhile: %s at %s (%s)",
			      say_who(ctx, &runners),
			      say_trail(ctx, stack_state->stack, stack_state->info.site),
			      format_plural(runners.samples, "sample").text);
		name_causes(ctx, finding, stack_state->info.site);
	} else if (are_named) {
		give_evidence(ctx, finding, "Still running: \"%s\"",
			      model_fact_text(analysis->model, FACT_STALLED_BY));
	}
	activity_set_explain(&all);
}

/* Where the threads of a stopped JVM happen to be says nothing. */
static void report_stop(struct rule_context *ctx)
{
	struct finding *finding =
		inquiry_report(ctx, KIND_STOPPED, SEVERITY_CRITICAL, "The JVM is stopped",
			       "Find out who stopped it; kill -CONT or the debugger resumes it.");
	give_evidence(ctx, finding, "A signal or a debugger holds all of its threads");
	finding->share_of = "the time";
	finding->share = 1;
	AUTO_ACTIVITY_SET struct activity_set all = activity_set_of(ctx->analysis);
	for (uint32_t i = 0; i < ctx->analysis->activities.count; i++)
		activity_set_add(&all, table_row(&ctx->analysis->activities, i));
	activity_set_explain(&all);
}

void rule_safepoint(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	const char *condition = model_fact_text(ctx->model, FACT_CONDITION);
	if (strcmp(condition, "stopped") == 0) {
		report_stop(ctx);
		return;
	}
	bool is_stuck = strcmp(condition, "stuck before a safepoint") == 0;
	double seconds = metrics->safepoint_share * (double)ctx->analysis->duration_ns / 1e9;
	if (!is_stuck && (metrics->safepoint_share < SLOW_SAFEPOINT_SHARE ||
			  metrics->throttled_share >= THROTTLED_SHARE ||
			  seconds < metrics->safepoints * SLOW_SAFEPOINT_SECONDS))
		return;
	struct finding *finding =
		inquiry_report(ctx, KIND_SAFEPOINT, SEVERITY_CRITICAL,
			       is_stuck ? "The JVM is stuck before a safepoint"
					: "Threads are slow to reach safepoints",
			       "Look for a long counted loop; -XX:+UseCountedLoopSafepoints, or "
			       "G1, gives it a poll.");
	if (is_stuck)
		give_evidence(ctx, finding,
			      "All other threads are stopped until the running one gets there");
	else
		give_evidence(
			ctx, finding, "The JVM waited %s for threads to stop, at %s",
			format_time(seconds * 1e9).text,
			format_plural((uint64_t)MAX(metrics->safepoints, 1), "safepoint").text);
	blame_runners(ctx, finding);
	finding->share_of = "the time";
	finding->share = is_stuck ? 1 : MIN(metrics->safepoint_share, 1);
}

void rule_throttling(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	if (metrics->throttled_share < THROTTLED_SHARE)
		return;
	ctx->check->has_found = true;
	struct finding *finding = inquiry_find(ctx, KIND_HOT_CODE);
	finding = finding ? finding : inquiry_find(ctx, KIND_CHURN);
	finding = finding ? finding : inquiry_find(ctx, KIND_GC);
	if (!finding) {
		finding = inquiry_report(ctx, "cpu-throttling",
					 metrics->throttled_share >= CRITICAL_THROTTLED_SHARE
						 ? SEVERITY_CRITICAL
						 : SEVERITY_WARNING,
					 "The CPU limit throttles the JVM",
					 "Raise or remove the container's CPU limit.");
		finding->share_of = "periods";
		finding->share = MIN(metrics->throttled_share, 1);
	}
	give_evidence(ctx, finding,
		      "Throttled in %s of periods, for %s in all, at a limit of %g cores",
		      say_share(ctx, metrics->throttled_share, 1),
		      format_time(MAX(metrics->throttled_ns, 0)).text, metrics->available_cores);
}

/* Threads are ready to run, the JVM has cores to spare on paper, and yet they do not run. */
void rule_crowded_machine(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct jvm_metrics *metrics = &analysis->metrics;
	double ready = analysis->running - analysis->running_virtual;
	if (!analysis->is_timed || metrics->cores < 0 ||
	    metrics->throttled_share >= THROTTLED_SHARE || ready < 2 * metrics->cores + 1 ||
	    metrics->cores > metrics->available_cores / 2)
		return;
	struct finding *finding = inquiry_report(
		ctx, "cpu-contention", SEVERITY_NOTE, "Other processes seem to take the CPU",
		"See what else runs on the machine; in a pod, raise the CPU request.");
	give_evidence(ctx, finding, "%s ready to run on average, but the JVM got %.1f of %g cores",
		      say_threads(ctx, ready), metrics->cores, metrics->available_cores);
}

void rule_memory_limit(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	double used = metrics->memory_limit > 0 ? metrics->working_set / metrics->memory_limit : 0;
	if (used < MEMORY_NOTED && metrics->oom_kills <= 0)
		return;
	enum severity severity = used >= MEMORY_WARNED ? SEVERITY_WARNING : SEVERITY_NOTE;
	ctx->check->has_found = severity > SEVERITY_NOTE || metrics->oom_kills > 0;
	struct finding *finding = inquiry_find(ctx, KIND_LEAK);
	if (!finding)
		finding = inquiry_report(ctx, "memory-limit", severity,
					 "Memory is near the container's limit",
					 "Raise the limit, or lower -Xmx: metaspace, stacks and "
					 "direct buffers come on top of the heap.");
	if (used > 0)
		give_evidence(ctx, finding, "%s %s of its %s%s",
			      model_fact(ctx->model, FACT_MEMORY_LIMIT_SHARED)
				      ? "The pod or slice that it is in uses"
				      : "The container uses",
			      format_bytes(metrics->working_set).text,
			      format_bytes(metrics->memory_limit).text,
			      metrics->heap_committed > 0
				      ? say(ctx, ", of which the heap has %s",
					    format_bytes(metrics->heap_committed).text)
				      : "");
	if (metrics->oom_kills > 0) {
		give_evidence(ctx, finding, "%s in its cgroup during the capture",
			      format_plural((uint64_t)metrics->oom_kills, "OOM kill").text);
		finding->severity = SEVERITY_CRITICAL;
	}
}
