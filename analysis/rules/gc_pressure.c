/* Rules for time lost to garbage collection: forced by System.gc, or by a full or busy heap. */
#include <sys/param.h>

#include "analysis/rules/allocation_churn.h"
#include "analysis/rules/describe.h"
#include "analysis/rules/full_heap.h"
#include "analysis/rules/preconditions.h"

#define CHECK_GC "GC pressure"
#define MIN_SHOWN_CORES 0.05 /* less would be printed as 0.0 */

/* The threads that call for a collection; and, if asked, all that the JVM blocks. */
static struct activity_set threads_in_gc(const struct thread_analysis *analysis, bool with_blocked)
{
	struct activity_set set = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		if (info->inner_roles & ROLE_FORCES_GC ||
		    (with_blocked && info->kind == ACTIVITY_VM_BLOCKED))
			activity_set_add(&set, activity);
	}
	return set;
}

static bool is_forced(const struct rule_context *ctx, const struct activity_set *callers)
{
	double pause_share = ctx->metrics->gc_share;
	return pause_share >= GC_FORCED_PAUSE_SHARE && callers->samples > 1 &&
	       callers->threads >= pause_share * GC_FORCED_CALLER_SHARE;
}

/* Adds the evidence, share and severity that all findings of this file have. */
static void add_gc_cost(struct rule_context *ctx, struct candidate *candidate)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	struct finding *finding = &candidate->finding;
	if (!candidate->first_merged_evidence)
		candidate->first_merged_evidence = finding->evidence_count;
	finding->numbers.count = (uint64_t)MAX(metrics->collections, 0);
	finding->numbers.cores = ctx->gc_cores;
	add_evidence(ctx, finding, "%s paused the JVM for %s of the time%s",
		     format_plural(finding->numbers.count, "garbage collection").text,
		     describe_share(ctx, metrics->gc_share, 1),
		     ctx->gc_cores >= MIN_SHOWN_CORES
			     ? rule_format(ctx, ", and GC threads used %.1f cores", ctx->gc_cores)
			     : "");
	if (metrics->heap_floor > 0 && metrics->heap_limit > 0)
		add_evidence(
			ctx, finding,
			"After garbage collection %s of %s is still in use, %s more than at the "
			"start",
			format_bytes(metrics->heap_floor).text,
			format_bytes(metrics->heap_limit).text,
			format_bytes(MAX(metrics->heap_floor_growth, 0)).text);
	finding->share_of = "the time";
	finding->share = MIN(metrics->gc_share, 1);
	if (heap_is_full(ctx) || metrics->gc_share >= GC_CRITICAL_PAUSE_SHARE)
		finding->severity = SEVERITY_CRITICAL;
	AUTO_ACTIVITY_SET struct activity_set blocked = threads_in_gc(ctx->analysis, true);
	candidate_explain(candidate, &blocked);
}

static void find_forced_gc(struct rule_context *ctx)
{
	AUTO_ACTIVITY_SET struct activity_set callers = threads_in_gc(ctx->analysis, false);
	if (!is_forced(ctx, &callers))
		return;
	const struct stack_state *caller = activity_set_heaviest(&callers);
	struct candidate *candidate =
		rule_report(ctx, SEVERITY_WARNING,
			    rule_format(ctx, "Garbage collections are forced by %s",
					describe_method(ctx, caller->info.site)),
			    "Remove the call, or run with -XX:+DisableExplicitGC.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s at %s", format_plural(callers.samples, "sample").text,
		     describe_stack(ctx, finding, caller->stack, caller->info.site));
	add_causes(ctx, finding, caller->info.site);
	candidate_set_numbers(candidate, &callers);
	add_gc_cost(ctx, candidate);
}

const struct verdict_rule rule_forced_gc = {
	.kind = KIND_GC,
	.profile = PROFILE_ALLOC,
	.check = CHECK_GC,
	.unavailable_reason = needs_jvm_counters,
	.is_about_memory = true,
	.apply = find_forced_gc,
};

static struct candidate *report_pressure(struct rule_context *ctx)
{
	if (heap_is_full(ctx))
		return full_heap_report(ctx);
	const struct weighted_stack *top = site_profile_total(&ctx->allocating, NULL, 0).heaviest;
	if (top && churn_is_at(ctx, stack_method(ctx->classifier, top->info.site)))
		return churn_report(ctx, top->info.site);
	return rule_report(ctx, SEVERITY_WARNING, "Garbage collection takes much of the time",
			   "Make the heap larger, or allocate less. jdiag attach --alloc --details "
			   "shows which methods allocate.");
}

static void find_gc_pressure(struct rule_context *ctx)
{
	if (ctx->metrics->gc_share < 0 && heap_is_full(ctx))
		full_heap_report(ctx);
	if (ctx->metrics->gc_share < 0 || (!heap_is_full(ctx) && !rule_is_gc_busy(ctx)))
		return;
	AUTO_ACTIVITY_SET struct activity_set callers = threads_in_gc(ctx->analysis, false);
	if (!is_forced(ctx, &callers))
		add_gc_cost(ctx, report_pressure(ctx));
}

const struct verdict_rule rule_gc_pressure = {
	.kind = KIND_GC,
	.profile = PROFILE_ALLOC,
	.check = CHECK_GC,
	.unavailable_reason = needs_jvm_counters,
	.is_about_memory = true,
	.apply = find_gc_pressure,
};
