/* Rules for a JVM in which no Java code can run: it is stopped, or waits to reach a safepoint. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"
#include "core/model/jvm_condition.h"

#define CHECK_SAFEPOINT "safepoint stall"

/* It explains all threads, since where they happen to be in a stopped JVM means nothing. */
static void find_stopped_jvm(struct rule_context *ctx)
{
	if (model_jvm_condition(ctx->model) != JVM_CONDITION_STOPPED)
		return;
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_CRITICAL, "The JVM is stopped",
		"Find out who stopped it. Resume it with kill -CONT, or in the debugger.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "A signal or a debugger has stopped all of its threads");
	finding->share_of = "the time";
	finding->share = 1;
	AUTO_ACTIVITY_SET struct activity_set all = activity_set_of(ctx->analysis);
	for (uint32_t i = 0; i < ctx->analysis->activities.count; i++)
		activity_set_add(&all, table_row(&ctx->analysis->activities, i));
	candidate_explain(candidate, &all);
}

const struct verdict_rule rule_stopped = {
	.kind = KIND_STOPPED,
	.profile = PROFILE_WALL,
	.check = CHECK_SAFEPOINT,
	.unavailable_reason = needs_jvm_counters,
	.apply = find_stopped_jvm,
};

static bool is_recorded_as_stalling(const struct thread_analysis *analysis, uint32_t thread_index)
{
	const struct fact *fact;
	for (uint32_t i = 0; (fact = table_row(&analysis->model->facts, i)); i++)
		if (fact->id == FACT_STALLED_BY &&
		    strcmp(model_text(analysis->model, fact->text),
			   analysis_thread_name(analysis, thread_index)) == 0)
			return true;
	return false;
}

static void add_running_threads(struct rule_context *ctx, struct candidate *candidate)
{
	const struct thread_analysis *analysis = ctx->analysis;
	struct finding *finding = &candidate->finding;
	bool are_recorded = model_fact(ctx->model, FACT_STALLED_BY);
	AUTO_ACTIVITY_SET struct activity_set running = activity_set_of(analysis);
	AUTO_ACTIVITY_SET struct activity_set affected = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		enum activity_kind kind = activity_info(analysis, activity)->kind;
		if (kind == ACTIVITY_RUNNING &&
		    (!are_recorded || is_recorded_as_stalling(analysis, activity->thread_index)))
			activity_set_add(&running, activity);
		if (kind == ACTIVITY_RUNNING || kind == ACTIVITY_VM_BLOCKED)
			activity_set_add(&affected, activity);
	}
	if (running.samples) {
		const struct stack_state *heaviest = activity_set_heaviest(&running);
		add_evidence(ctx, finding, "Running meanwhile: %s at %s (%s)",
			     describe_thread_names(ctx, &running),
			     describe_stack(ctx, finding, heaviest->stack, heaviest->info.site),
			     format_plural(running.samples, "sample").text);
		add_causes(ctx, finding, heaviest->info.site);
	} else if (are_recorded) {
		add_evidence(ctx, finding, "Still running: \"%s\"",
			     model_fact_text(ctx->model, FACT_STALLED_BY));
	}
	candidate_set_numbers(candidate, &running);
	candidate_explain(candidate, &affected);
}

static void find_safepoint_stall(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	enum jvm_condition condition = model_jvm_condition(ctx->model);
	bool is_stuck = condition == JVM_CONDITION_STUCK_BEFORE_SAFEPOINT;
	double seconds = metrics->safepoint_share * (double)ctx->analysis->duration_ns / 1e9;

	/* The threads of a stopped or throttled JVM are late because they get no CPU time. */
	bool is_slow = metrics->safepoint_share >= SAFEPOINT_SLOW_SHARE &&
		       seconds >= metrics->safepoints * SAFEPOINT_SLOW_SECONDS &&
		       metrics->throttled_share < THROTTLED_SHARE &&
		       condition != JVM_CONDITION_STOPPED;
	if (!is_stuck && !is_slow)
		return;
	struct candidate *candidate =
		rule_report(ctx, SEVERITY_CRITICAL,
			    is_stuck ? "The JVM is stuck before a safepoint"
				     : "Threads are slow to reach safepoints",
			    "Look for a long counted loop. With -XX:+UseCountedLoopSafepoints or "
			    "with G1, a thread can stop inside such a loop.");
	struct finding *finding = &candidate->finding;
	finding->numbers.count = (uint64_t)MAX(metrics->safepoints, 1);
	if (is_stuck)
		add_evidence(ctx, finding,
			     "All other threads are stopped until the running thread reaches the "
			     "safepoint");
	else
		add_evidence(ctx, finding, "The JVM waited %s for threads to stop, at %s",
			     format_time(seconds * 1e9).text,
			     format_plural(finding->numbers.count, "safepoint").text);
	add_running_threads(ctx, candidate);
	finding->share_of = "the time";
	finding->share = is_stuck ? 1 : MIN(metrics->safepoint_share, 1);
}

const struct verdict_rule rule_safepoint_stall = {
	.kind = KIND_SAFEPOINT,
	.profile = PROFILE_WALL,
	.check = CHECK_SAFEPOINT,
	.unavailable_reason = needs_jvm_counters,
	.apply = find_safepoint_stall,
};
