#include "analysis/rules/survivors.h"

#include <sys/param.h>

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

static const struct allocation_group *find_worst(const struct rule_context *ctx,
						 const struct table *groups, double tested_ns,
						 const struct retainer *retainer)
{
	const struct allocation_group *worst = NULL, *group;
	for (uint32_t i = 0; (group = table_row(groups, i)); i++)
		if (is_retained(group, tested_ns) &&
		    (!worst || group->surviving > worst->surviving) &&
		    (!retainer || stack_is_in_retainer(ctx, group->stack, retainer) ||
		     retainer_has_class(ctx, retainer, group->class)))
			worst = group;
	return worst;
}

static double bytes_allocated_before(const struct rule_context *ctx, double time_ns)
{
	double bytes = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++)
		if (sample->profile == PROFILE_LIVE && (double)sample->time_ns < time_ns)
			bytes += (double)sample->weight;
	return bytes;
}

struct survivors find_survivors(const struct rule_context *ctx, const struct retainer *retainer)
{
	const struct view_filter *filter = &ctx->analysis->view->filter;
	int64_t until_ns =
		MIN(model_fact_number(ctx->model, FACT_LIVE_TESTED_NS, 0), filter->to_ns);
	double tested_ns = (double)until_ns - (double)filter->from_ns;
	if (tested_ns <= 0)
		return (struct survivors){0};
	AUTO_TABLE struct table groups =
		table_of(sizeof(struct allocation_group),
			 offsetof(struct allocation_group, allocated), ANALYSIS_MAX_ROWS);
	sum_allocations(ctx, until_ns, &groups);

	struct survivors found = {
		.tested_seconds = tested_ns / 1e9,
		.early_bytes = bytes_allocated_before(ctx, (double)until_ns - tested_ns / 2)};
	const struct allocation_group *worst = find_worst(ctx, &groups, tested_ns, retainer),
				      *group;
	if (!worst)
		return found;
	const method_id *methods = ctx->classifier->methods.of_frame;
	for (uint32_t i = 0; (group = table_row(&groups, i)); i++) {
		if (methods[group->site] == methods[worst->site] &&
		    group->surviving >= group->allocated * LEAK_SURVIVING_SHARE) {
			found.bytes += group->surviving;
			found.samples += group->survivors;
		}
	}
	found.stack = found.samples >= LEAK_NOTE_SAMPLES ? worst->stack : 0;
	found.class = worst->class;
	found.line_bytes = worst->surviving;
	found.line_samples = worst->survivors;
	found.bytes_per_second = found.bytes / found.tested_seconds;
	return found;
}
