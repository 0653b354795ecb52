/* The collector's load, and who causes it. */
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define FULL_HEAP 0.88
/* With the collector at work; the limit includes space that it keeps empty. */
#define FULL_BUSY_HEAP 0.75
#define FORCED_GC_SHARE 0.03
#define CRITICAL_GC_SHARE 0.3

#define CHURN_RATE 100e6
#define CHURN_SHARE 0.5
#define CHURN_CPU_SHARE 0.28
#define CHURN_CORES 0.07

static double rate_at(const struct rule_context *ctx, struct site_total total)
{
	return ctx->allocating.weight > 0 ? ctx->analysis->metrics.allocation_rate * total.weight /
						    ctx->allocating.weight
					  : 0;
}

bool heap_is_churned_at(const struct rule_context *ctx, method_id site)
{
	struct site_total total = site_profile_total(&ctx->allocating, filter_at_site, site);
	return total.weight >= ctx->allocating.weight * CHURN_SHARE &&
	       rate_at(ctx, total) >= CHURN_RATE;
}

void heap_mention_churn(struct rule_context *ctx, struct finding *finding, method_id site)
{
	struct site_total total = site_profile_total(&ctx->allocating, filter_at_site, site);
	if (total.heaviest)
		give_evidence(ctx, finding, "%s allocates %s/s, %s of all (%s)",
			      say_place(ctx, total.heaviest->info.site),
			      format_bytes(rate_at(ctx, total)).text,
			      say_share(ctx, total.weight, ctx->allocating.weight),
			      format_plural(total.samples, "sample").text);
}

static struct finding *report_churn(struct rule_context *ctx, stack_id site, enum severity severity)
{
	struct site_total there = site_profile_total(&ctx->allocating, filter_at_site,
						     stack_method(ctx->classifier, site));
	struct site_total converted =
		site_profile_total(&ctx->allocating, filter_work_category, ROLE_SERIALISATION);
	bool serialises = converted.heaviest && converted.site_weight > there.weight / 2 &&
			  filter_at_site(ctx->classifier, converted.heaviest,
					 stack_method(ctx->classifier, site));
	const char *title = serialises ? "Serialisation and allocation churn" : "Allocation churn";
	struct finding *finding = inquiry_report(
		ctx, KIND_CHURN, severity,
		say(ctx, "%s in %s", severity ? title : "Most allocation is",
		    say_method(ctx, site)),
		severity ? "Reuse or shrink what it allocates, or stream instead of copying." : "");
	heap_mention_churn(ctx, finding, stack_method(ctx->classifier, site));
	name_causes(ctx, finding, site);
	return finding;
}

/* The threads that ask for collections, or all that the JVM holds up. */
static struct activity_set gather_held(struct thread_analysis *analysis, bool only_forcing)
{
	struct activity_set set = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		if (info->inner_roles & ROLE_FORCES_GC ||
		    (!only_forcing && info->kind == ACTIVITY_VM_BLOCKED))
			activity_set_add(&set, activity);
	}
	return set;
}

static struct finding *report_collector(struct rule_context *ctx, bool is_full)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	AUTO_ACTIVITY_SET struct activity_set forcing = gather_held(ctx->analysis, true);
	if (forcing.threads >= metrics->gc_share / 4 && forcing.samples > 1 &&
	    metrics->gc_share >= FORCED_GC_SHARE) {
		const struct stack_state *stack_state = activity_set_heaviest(&forcing);
		struct finding *finding =
			inquiry_report(ctx, KIND_GC, SEVERITY_WARNING,
				       say(ctx, "Collections are forced by %s",
					   say_method(ctx, stack_state->info.site)),
				       "Remove the call, or run with -XX:+DisableExplicitGC.");
		give_evidence(ctx, finding, "%s at %s",
			      format_plural(forcing.samples, "sample").text,
			      say_trail(ctx, stack_state->stack, stack_state->info.site));
		name_causes(ctx, finding, stack_state->info.site);
		return finding;
	}
	if (!is_full && !inquiry_is_collecting(ctx))
		return NULL;
	if (inquiry_find(ctx, KIND_LEAK))
		return inquiry_find(ctx, KIND_LEAK);
	if (is_full)
		return inquiry_report(
			ctx, KIND_GC, SEVERITY_CRITICAL,
			"The heap is nearly full after collections",
			"Raise -Xmx for now. While there is room, jdiag attach --live tells a "
			"leak from a heap that is too small.");
	struct site_total total = site_profile_total(&ctx->allocating, NULL, 0);
	if (total.heaviest &&
	    heap_is_churned_at(ctx, stack_method(ctx->classifier, total.heaviest->info.site)))
		return report_churn(ctx, total.heaviest->info.site, SEVERITY_WARNING);
	return inquiry_report(ctx, KIND_GC, SEVERITY_WARNING,
			      "The collector takes much of the time",
			      "Give the heap more room, or allocate less: jdiag attach --alloc "
			      "--details shows who does.");
}

void rule_gc(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	bool is_full = metrics->heap_limit > 0 &&
		       metrics->heap_floor >=
			       metrics->heap_limit *
				       (inquiry_is_collecting(ctx) ? FULL_BUSY_HEAP : FULL_HEAP) &&
		       metrics->collections > 1;
	struct finding *finding = metrics->gc_share >= 0 ? report_collector(ctx, is_full) : NULL;
	if (!finding)
		return;
	ctx->check->has_found = true;
	give_evidence(ctx, finding, "%s pause the JVM for %s of the time%s",
		      format_plural((uint64_t)MAX(metrics->collections, 0), "collection").text,
		      say_share(ctx, metrics->gc_share, 1),
		      ctx->gc_cores >= 0.05
			      ? say(ctx, ", and the collector uses %.1f cores", ctx->gc_cores)
			      : "");
	if (metrics->heap_floor > 0 && metrics->heap_limit > 0)
		give_evidence(ctx, finding,
			      "After them %s of %s is still in use, %s more than at first",
			      format_bytes(metrics->heap_floor).text,
			      format_bytes(metrics->heap_limit).text,
			      format_bytes(MAX(metrics->heap_floor_growth, 0)).text);
	AUTO_ACTIVITY_SET struct activity_set held = gather_held(ctx->analysis, false);
	activity_set_explain(&held);
	finding->share_of = "the time";
	finding->share = MIN(metrics->gc_share, 1);
	if (is_full || metrics->gc_share >= CRITICAL_GC_SHARE)
		finding->severity = SEVERITY_CRITICAL;
}

/* Whether a finding is about that method already, or explains its running time. */
static bool is_accounted_for(struct rule_context *ctx, method_id method)
{
	const struct verdict *verdict = ctx->verdict;
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].severity && verdict->findings[i].site_count &&
		    verdict->findings[i].sites[0] == method)
			return true;
	struct thread_analysis *analysis = ctx->analysis;
	AUTO_ACTIVITY_SET struct activity_set running = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		if (info->kind == ACTIVITY_RUNNING &&
		    stack_method(ctx->classifier, info->site) == method)
			activity_set_add(&running, activity);
	}
	return activity_set_is_explained(&running);
}

/* With the collector at ease, allocation is a fault only where it costs much of the CPU time. */
void rule_churn(struct rule_context *ctx)
{
	struct site_total total = site_profile_total(&ctx->allocating, NULL, 0);
	if (!total.heaviest || total.site_weight < total.weight * CHURN_SHARE ||
	    ctx->analysis->metrics.allocation_rate < CHURN_RATE || inquiry_find(ctx, KIND_CHURN))
		return;
	stack_id site = total.heaviest->info.site;
	method_id method = stack_method(ctx->classifier, site);
	struct site_total cpu = site_profile_total(&ctx->running, filter_at_site, method);
	bool is_costly = heap_is_churned_at(ctx, method) && cpu.weight >= CHURN_CORES &&
			 cpu.weight >= ctx->running.weight * CHURN_CPU_SHARE;
	ctx->check->has_found = is_costly;
	if (is_costly ? is_accounted_for(ctx, method) : verdict_severity(ctx->verdict))
		return;
	struct finding *finding =
		report_churn(ctx, site, is_costly ? SEVERITY_WARNING : SEVERITY_NOTE);
	if (is_costly) {
		give_evidence(ctx, finding, "It takes %.1f cores (%s), mostly at %s", cpu.weight,
			      format_plural(cpu.samples, "sample").text,
			      say_trail(ctx, cpu.heaviest->stack, cpu.heaviest->info.site));
		finding->share_of = "Java CPU time";
		finding->share = cpu.weight / ctx->running.weight;
		finding->margin = inquiry_margin(finding->share, ctx->running.samples);
	}
}
