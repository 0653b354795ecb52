/* The rule for memory leaks: objects from one line that keep surviving garbage collections. */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* The objects of one class that one line allocated for one caller, up to the last collection. */
struct allocation_group {
	frame_id site;
	frame_id caller;
	string_id class;
	uint32_t unused; /* so that the key has no padding */
	double allocated, surviving;
	uint64_t survivors;
	int64_t oldest_ns, youngest_ns;
	stack_id stack;
};

static void sum_allocations(const struct rule_context *ctx, int64_t until_ns, struct table *groups)
{
	const struct model *model = ctx->model;
	const struct site_profile *profile = &ctx->allocating;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++) {
		bool is_live = sample->profile == PROFILE_LIVE;
		if ((!is_live && sample->profile != PROFILE_ALLOC) || sample->time_ns > until_ns)
			continue;
		struct weighted_stack key = {.stack = sample->stack, .subject = sample->subject};
		const struct weighted_stack *known =
			table_row(&profile->stacks, table_find(&profile->stacks, &key));
		stack_id site = known ? known->info.site
				      : classify_stack(ctx->classifier, sample->stack,
						       STATE_RUNNABLE, false)
						.site;
		stack_id caller =
			stack_nearest(ctx->classifier, stack_caller(ctx->classifier, site),
				      ORIGIN_UNKNOWN_LIBRARY);
		struct allocation_group fresh = {model_stack(model, site)->frame,
						 model_stack(model, caller)->frame, sample->subject,
						 .oldest_ns = INT64_MAX};
		struct allocation_group *group =
			site ? table_row(groups, table_intern(groups, &fresh)) : NULL;
		if (group && !is_live)
			group->allocated += (double)sample->weight;
		if (!group || !is_live)
			continue;
		group->surviving += (double)sample->weight;
		group->survivors += sample->count;
		group->oldest_ns = MIN(group->oldest_ns, sample->time_ns);
		group->youngest_ns = MAX(group->youngest_ns, sample->time_ns);
		if (!group->stack || sample->time_ns == group->youngest_ns)
			group->stack = sample->stack;
	}
}

/* Objects that were only in use during the last collection are all young. Leaked ones are not. */
static bool is_retained(const struct allocation_group *group, double tested_ns)
{
	return group->survivors && group->surviving >= group->allocated * LEAK_SURVIVING_SHARE &&
	       (double)group->youngest_ns - (double)group->oldest_ns >= tested_ns * LEAK_AGE_SPREAD;
}

static const char *describe_time_until_full(struct rule_context *ctx, double rate)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	if (metrics->heap_limit <= 0 || metrics->heap_floor <= 0 || rate <= 0)
		return "";
	double left_ns = MIN(MAX(metrics->heap_limit - metrics->heap_floor, 0) / rate, 1e8) * 1e9;
	return rule_format(ctx, "; if none is freed, the heap of %s will be full in %s",
			   format_bytes(metrics->heap_limit).text,
			   format_age((int64_t)left_ns).text);
}

static void report_leak(struct rule_context *ctx, const struct allocation_group *worst,
			const struct allocation_group *all, double tested_ns)
{
	stack_id site = classify_stack(ctx->classifier, worst->stack, STATE_RUNNABLE, false).site;
	bool is_likely = all->survivors >= LEAK_WARNING_SAMPLES;
	struct candidate *candidate = rule_report(
		ctx, is_likely ? SEVERITY_WARNING : SEVERITY_NOTE,
		rule_format(ctx, "%s: objects from %s survive",
			    is_likely ? "Likely leak" : "Possible leak",
			    describe_method(ctx, site)),
		is_likely ? "Find the map or list that keeps them. A bounded cache looks the same "
			    "until the old generation is collected, so check whether heap use "
			    "drops then."
			  : "Capture for longer: there are too few samples to be sure.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s of %s (%s) survived garbage collection, from %s",
		     format_bytes(worst->surviving).text, describe_class(ctx, worst->class),
		     format_plural(worst->survivors, "sample").text,
		     describe_stack(ctx, finding, worst->stack, site));
	double rate = all->surviving / tested_ns * 1e9;
	finding->numbers.bytes_per_second = rate;
	finding->numbers.samples = all->survivors;
	add_evidence(ctx, finding, "Surviving objects from that method grow by %s/s%s",
		     format_bytes(rate).text, describe_time_until_full(ctx, rate));
	add_causes(ctx, finding, site);
}

static void find_leak(struct rule_context *ctx)
{
	const struct view_filter *filter = &ctx->analysis->view->filter;
	int64_t until_ns =
		MIN(model_fact_number(ctx->model, FACT_LIVE_TESTED_NS, 0), filter->to_ns);
	double tested_ns = (double)until_ns - (double)filter->from_ns;
	if (tested_ns <= 0)
		return;
	AUTO_TABLE struct table groups =
		table_of(sizeof(struct allocation_group),
			 offsetof(struct allocation_group, allocated), ANALYSIS_MAX_ROWS);
	sum_allocations(ctx, until_ns, &groups);

	const struct allocation_group *worst = NULL, *group;
	for (uint32_t i = 0; (group = table_row(&groups, i)); i++)
		if (is_retained(group, tested_ns) &&
		    (!worst || group->surviving > worst->surviving))
			worst = group;
	const method_id *methods = ctx->classifier->methods.of_frame;
	struct allocation_group all = {0};
	for (uint32_t i = 0; worst && (group = table_row(&groups, i)); i++) {
		if (methods[group->site] == methods[worst->site] &&
		    group->surviving >= group->allocated * LEAK_SURVIVING_SHARE) {
			all.surviving += group->surviving;
			all.survivors += group->survivors;
		}
	}
	if (worst && all.survivors >= LEAK_NOTE_SAMPLES)
		report_leak(ctx, worst, &all, tested_ns);
}

const struct verdict_rule rule_memory_leak = {
	.kind = KIND_LEAK,
	.profile = PROFILE_LIVE,
	.check = "leak",
	.unavailable_reason = needs_live_objects,
	.apply = find_leak,
};
