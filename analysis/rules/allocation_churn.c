#include "analysis/rules/allocation_churn.h"

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define CHECK_CHURN "allocation churn"

static double bytes_per_second(const struct rule_context *ctx, struct site_total total)
{
	return ctx->allocating.weight > 0
		       ? ctx->metrics->allocation_rate * total.weight / ctx->allocating.weight
		       : 0;
}

bool churn_is_at(const struct rule_context *ctx, method_id site)
{
	struct site_total total = site_profile_total(&ctx->allocating, filter_at_site, site);
	return total.weight >= ctx->allocating.weight * CHURN_ALLOCATION_SHARE &&
	       bytes_per_second(ctx, total) >= CHURN_BYTES_PER_SECOND;
}

void churn_add_evidence(struct rule_context *ctx, struct finding *finding, method_id site)
{
	struct site_total total = site_profile_total(&ctx->allocating, filter_at_site, site);
	if (!total.heaviest)
		return;
	finding->numbers.bytes_per_second = bytes_per_second(ctx, total);
	add_evidence(ctx, finding, "%s allocates %s/s, %s of all allocation (%s)",
		     describe_frame(ctx, finding, total.heaviest->info.site),
		     format_bytes(finding->numbers.bytes_per_second).text,
		     describe_share(ctx, total.weight, ctx->allocating.weight),
		     format_plural(total.samples, "sample").text);
}

static bool allocates_to_serialise(const struct rule_context *ctx, method_id site)
{
	struct site_total all = site_profile_total(&ctx->allocating, filter_at_site, site);
	struct site_total serialising =
		site_profile_total(&ctx->allocating, filter_work_category, ROLE_SERIALISATION);
	return serialising.heaviest && serialising.site_weight > all.weight / 2 &&
	       filter_at_site(ctx->classifier, serialising.heaviest, site);
}

struct candidate *churn_report(struct rule_context *ctx, stack_id site)
{
	method_id method = stack_method(ctx->classifier, site);
	const char *title = allocates_to_serialise(ctx, method)
				    ? "Serialisation and allocation churn"
				    : "Allocation churn";
	struct candidate *candidate =
		rule_report_as(ctx, &rule_allocation_churn, SEVERITY_WARNING,
			       rule_format(ctx, "%s in %s", title, describe_method(ctx, site)),
			       "Reuse or shrink what it allocates, or stream instead of copying.");
	churn_add_evidence(ctx, &candidate->finding, method);
	add_causes(ctx, &candidate->finding, site);
	return candidate;
}

/* The call site that allocates most of all bytes, if the JVM allocates at a high rate; or 0. */
static stack_id find_top_site(const struct rule_context *ctx)
{
	struct site_total total = site_profile_total(&ctx->allocating, NULL, 0);
	return total.heaviest && total.site_weight >= total.weight * CHURN_ALLOCATION_SHARE &&
			       ctx->metrics->allocation_rate >= CHURN_BYTES_PER_SECOND
		       ? total.heaviest->info.site
		       : 0;
}

static bool is_costly(const struct rule_context *ctx, method_id site)
{
	struct site_total cpu = site_profile_total(&ctx->running, filter_at_site, site);
	return churn_is_at(ctx, site) && cpu.weight >= CHURN_CORES &&
	       cpu.weight >= ctx->running.weight * CHURN_CPU_SHARE;
}

static struct activity_set running_in(const struct thread_analysis *analysis, method_id site)
{
	struct activity_set running = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		if (info->kind == ACTIVITY_RUNNING &&
		    stack_method(&analysis->classifier, info->site) == site)
			activity_set_add(&running, activity);
	}
	return running;
}

/* Churn that costs much CPU time. gc_pressure.c finds churn that keeps the collector busy. */
static void find_costly_churn(struct rule_context *ctx)
{
	stack_id site = find_top_site(ctx);
	method_id method = stack_method(ctx->classifier, site);
	if (!site || !is_costly(ctx, method))
		return;
	struct site_total cpu = site_profile_total(&ctx->running, filter_at_site, method);
	struct candidate *candidate = churn_report(ctx, site);
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "It uses %.1f cores (%s), mostly at %s", cpu.weight,
		     format_plural(cpu.samples, "sample").text,
		     describe_stack(ctx, finding, cpu.heaviest->stack, cpu.heaviest->info.site));
	finding->numbers.cores = cpu.weight;
	finding->numbers.samples = cpu.samples;
	finding->share_of = "Java CPU time";
	finding->share = cpu.weight / ctx->running.weight;
	finding->margin = finding_margin(finding->share, ctx->running.samples);
	AUTO_ACTIVITY_SET struct activity_set running = running_in(ctx->analysis, method);
	candidate_depend_on(candidate, &running);
}

const struct verdict_rule rule_allocation_churn = {
	.kind = KIND_CHURN,
	.profile = PROFILE_ALLOC,
	.check = CHECK_CHURN,
	.unavailable_reason = needs_allocations,
	.apply = find_costly_churn,
};

static void find_top_allocator(struct rule_context *ctx)
{
	stack_id site = find_top_site(ctx);
	method_id method = stack_method(ctx->classifier, site);
	if (!site || is_costly(ctx, method))
		return;
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_NOTE,
		rule_format(ctx, "Most allocation is in %s", describe_method(ctx, site)), "");
	churn_add_evidence(ctx, &candidate->finding, method);
	add_causes(ctx, &candidate->finding, site);
}

const struct verdict_rule rule_top_allocator = {
	.kind = KIND_CHURN,
	.profile = PROFILE_ALLOC,
	.check = CHECK_CHURN,
	.unavailable_reason = needs_allocations,
	.apply = find_top_allocator,
	.only_without_warnings = true,
};
