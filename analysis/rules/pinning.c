/*
 * The rule for virtual threads that block their carrier threads. A virtual thread is pinned in or
 * under native code, and before JDK 24 also in a synchronized block.
 */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* Before JDK 24, only the lock profile shows where a virtual thread waits for a monitor. */
static void add_monitor_evidence(struct rule_context *ctx, struct finding *finding)
{
	const struct thread_analysis *analysis = ctx->analysis;
	double duration_ns = (double)MAX(view_duration_ns(analysis->view, PROFILE_LOCK), 1);
	struct site_profile blocked = site_profile_of(ctx->classifier);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(analysis, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->state == STATE_BLOCKED &&
		    stack_is_virtual(ctx->classifier, sample->stack))
			site_profile_add(&blocked, sample->stack, 0,
					 (double)sample->weight / duration_ns, sample->count);
	struct site_total total = site_profile_total(&blocked, NULL, 0);
	if (total.heaviest) {
		add_evidence(ctx, finding, "%s waiting for a monitor in %s",
			     describe_thread_count(ctx, total.site_weight),
			     describe_frame(ctx, finding, total.heaviest->info.site));
		add_causes(ctx, finding, total.heaviest->info.site);
	}
	site_profile_deinit(&blocked);
}

static void find_pinning(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	AUTO_ACTIVITY_SET struct activity_set carriers = activity_set_of(analysis);
	AUTO_ACTIVITY_SET struct activity_set pinned = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		bool is_carrier = info->kind == ACTIVITY_PINNED;
		if (is_carrier)
			activity_set_add(&carriers, activity);
		if ((is_carrier ||
		     (info->inner_roles & ROLE_PINNED && activity_is_waiting(info->kind))) &&
		    stack_method_info(ctx->classifier, info->site)->code_origin >= ORIGIN_LIBRARY)
			activity_set_add(&pinned, activity);
	}
	const struct activity_set *measured = carriers.samples ? &carriers : &pinned;
	double cores = ctx->metrics->available_cores > 0 ? ctx->metrics->available_cores
							 : PINNED_ASSUMED_CORES;

	/* In a thread dump, a carrier looks the same whether its virtual thread runs or waits. */
	bool may_be_running = carriers.samples && !carriers.waits.count &&
			      carriers.slow < carriers.threads * UNTIMED_SLOW_SHARE;
	if (may_be_running || measured->threads < cores * PINNED_CARRIERS_SHARE ||
	    !rule_is_significant(ctx, analysis->working, measured->samples))
		return;
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_WARNING, "Virtual threads are pinned to their carriers",
		"A blocked carrier cannot run other virtual threads. Move blocking native calls to "
		"platform threads. Before JDK 24, use a ReentrantLock instead of synchronized.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "Carriers blocked by their virtual thread: %s; %s",
		     describe_thread_count(ctx, measured->threads), describe_waits(ctx, measured));
	if (pinned.samples)
		add_set_evidence(ctx, finding, &pinned);
	else
		add_monitor_evidence(ctx, finding);
	candidate_set_subject(candidate, measured);
	candidate_explain(candidate, &carriers);
	candidate_explain(candidate, &pinned);
	candidate_depend_on(candidate, &carriers);
	candidate_depend_on(candidate, &pinned);
}

const struct verdict_rule rule_pinning = {
	.kind = "virtual-thread-pinning",
	.profile = PROFILE_WALL,
	.check = "thread pools",
	.unavailable_reason = needs_waits,
	.apply = find_pinning,
};
