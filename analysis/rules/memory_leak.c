/* Objects from one place that keep outliving collections. */
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define LEAK_SURVIVORS 6
#define LEAK_NOTED_SURVIVORS 3
#define LEAK_SURVIVAL 0.6
#define LEAK_LEAST_SPREAD 0.4 /* of the tested time, from the oldest survivor to the youngest */

/* What one line allocated for one caller until the last collection, and what is left of it. */
struct cohort {
	frame_id site;
	frame_id caller;
	string_id class;
	uint32_t unused; /* so that the key has no padding */
	double allocated, surviving;
	uint64_t survivors;
	int64_t oldest_ns, youngest_ns;
	stack_id stack;
};

static void count_cohorts(const struct rule_context *ctx, int64_t until_ns, struct table *cohorts)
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
		struct cohort fresh = {model_stack(model, site)->frame,
				       model_stack(model, caller)->frame, sample->subject,
				       .oldest_ns = INT64_MAX};
		struct cohort *cohort =
			site ? table_row(cohorts, table_intern(cohorts, &fresh)) : NULL;
		if (cohort && !is_live)
			cohort->allocated += (double)sample->weight;
		if (!cohort || !is_live)
			continue;
		cohort->surviving += (double)sample->weight;
		cohort->survivors += sample->count;
		cohort->oldest_ns = MIN(cohort->oldest_ns, sample->time_ns);
		cohort->youngest_ns = MAX(cohort->youngest_ns, sample->time_ns);
		if (!cohort->stack || sample->time_ns == cohort->youngest_ns)
			cohort->stack = sample->stack;
	}
}

/* What merely happened to be in use at the last collection is all young. */
static bool is_kept(const struct cohort *cohort, double tested_ns)
{
	return cohort->survivors && cohort->surviving >= cohort->allocated * LEAK_SURVIVAL &&
	       (double)cohort->youngest_ns - (double)cohort->oldest_ns >=
		       tested_ns * LEAK_LEAST_SPREAD;
}

static const char *say_outlook(struct rule_context *ctx, double rate)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	if (metrics->heap_limit <= 0 || metrics->heap_floor <= 0 || rate <= 0)
		return "";
	double left_ns = MIN(MAX(metrics->heap_limit - metrics->heap_floor, 0) / rate, 1e8) * 1e9;
	return say(ctx, "; if none is freed, the heap of %s is full in %s",
		   format_bytes(metrics->heap_limit).text, format_age((int64_t)left_ns).text);
}

static void report_leak(struct rule_context *ctx, const struct cohort *worst,
			const struct cohort *all, double tested_ns)
{
	stack_id site = classify_stack(ctx->classifier, worst->stack, STATE_RUNNABLE, false).site;
	bool is_sure = all->survivors >= LEAK_SURVIVORS;
	struct finding *finding = inquiry_report(
		ctx, KIND_LEAK, is_sure ? SEVERITY_WARNING : SEVERITY_NOTE,
		say(ctx, "%s: objects from %s survive", is_sure ? "Likely leak" : "Possible leak",
		    say_method(ctx, site)),
		is_sure ? "Find the collection or listener list that keeps them. A bounded cache "
			  "looks the same until the old generation is collected: see whether the "
			  "heap falls back then."
			: "Too few samples to be sure: capture for longer.");
	give_evidence(ctx, finding, "%s of %s (%s) outlived a collection, from %s",
		      format_bytes(worst->surviving).text, say_class(ctx, worst->class),
		      format_plural(worst->survivors, "sample").text,
		      say_trail(ctx, worst->stack, site));
	double rate = all->surviving / tested_ns * 1e9;
	give_evidence(ctx, finding, "That method keeps %s/s%s", format_bytes(rate).text,
		      say_outlook(ctx, rate));
	name_causes(ctx, finding, site);
}

void rule_leak(struct rule_context *ctx)
{
	const struct view_filter *filter = &ctx->analysis->view->filter;
	int64_t until_ns =
		MIN(model_fact_number(ctx->model, FACT_LIVE_TESTED_NS, 0), filter->to_ns);
	double tested_ns = (double)until_ns - (double)filter->from_ns;
	if (tested_ns <= 0)
		return;
	AUTO_TABLE struct table cohorts = table_of(
		sizeof(struct cohort), offsetof(struct cohort, allocated), ANALYSIS_MAX_ROWS);
	count_cohorts(ctx, until_ns, &cohorts);

	const struct cohort *worst = NULL, *cohort;
	for (uint32_t i = 0; (cohort = table_row(&cohorts, i)); i++)
		if (is_kept(cohort, tested_ns) && (!worst || cohort->surviving > worst->surviving))
			worst = cohort;
	const method_id *methods = ctx->classifier->methods.of_frame;
	struct cohort all = {0};
	for (uint32_t i = 0; worst && (cohort = table_row(&cohorts, i)); i++) {
		if (methods[cohort->site] == methods[worst->site] &&
		    cohort->surviving >= cohort->allocated * LEAK_SURVIVAL) {
			all.surviving += cohort->surviving;
			all.survivors += cohort->survivors;
		}
	}
	if (worst && all.survivors >= LEAK_NOTED_SURVIVORS)
		report_leak(ctx, worst, &all, tested_ns);
}
