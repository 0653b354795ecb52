#include "analysis/rules/site_profile.h"

struct site_sum {
	method_id site;
	double weight;
	const struct weighted_stack *heaviest;
};

struct site_profile site_profile_of(const struct classifier *classifier)
{
	return (struct site_profile){.classifier = classifier,
				     .stacks = table_of(sizeof(struct weighted_stack),
							offsetof(struct weighted_stack, info),
							ANALYSIS_MAX_ROWS)};
}

void site_profile_deinit(struct site_profile *profile)
{
	table_deinit(&profile->stacks);
}

void site_profile_add(struct site_profile *profile, stack_id stack, string_id subject,
		      double weight, uint64_t samples)
{
	struct weighted_stack fresh = {.stack = stack, .subject = subject};
	struct weighted_stack *row =
		table_row(&profile->stacks, table_find(&profile->stacks, &fresh));
	if (!row) {
		fresh.info = classify_stack(profile->classifier, stack, STATE_RUNNABLE, false);
		row = fresh.info.site
			      ? table_row(&profile->stacks, table_intern(&profile->stacks, &fresh))
			      : NULL;
	}
	if (!row)
		return;
	row->weight += weight;
	row->samples += samples;
	profile->weight += weight;
	profile->samples += samples;
}

struct site_total site_profile_total(const struct site_profile *profile, site_filter *test,
				     uint64_t wanted)
{
	AUTO_TABLE struct table sites =
		table_of(sizeof(struct site_sum), sizeof(method_id), ANALYSIS_MAX_ROWS);
	struct site_total total = {0};
	const struct weighted_stack *row;
	for (uint32_t i = 0; (row = table_row(&profile->stacks, i)); i++) {
		if (test && !test(profile->classifier, row, wanted))
			continue;
		struct site_sum fresh = {stack_method(profile->classifier, row->info.site), 0, row};
		struct site_sum *sum = table_row(&sites, table_intern(&sites, &fresh));
		if (!sum)
			continue;
		total.weight += row->weight;
		total.samples += row->samples;
		sum->weight += row->weight;
		sum->heaviest = row->weight > sum->heaviest->weight ? row : sum->heaviest;
		if (sum->weight > total.site_weight) {
			total.site_weight = sum->weight;
			total.heaviest = sum->heaviest;
		}
	}
	return total;
}

bool filter_at_site(const struct classifier *classifier, const struct weighted_stack *stack,
		    uint64_t wanted)
{
	return stack_method(classifier, stack->info.site) == wanted;
}

bool filter_work_category(const struct classifier *classifier, const struct weighted_stack *stack,
			  uint64_t wanted)
{
	(void)classifier;
	return stack->info.work_category == wanted;
}

bool filter_inner_role(const struct classifier *classifier, const struct weighted_stack *stack,
		       uint64_t wanted)
{
	(void)classifier;
	return stack->info.inner_roles & wanted;
}

bool filter_under_method(const struct classifier *classifier, const struct weighted_stack *stack,
			 uint64_t wanted)
{
	return stack_has_method(classifier, stack->stack, (method_id)wanted);
}

bool filter_under_frame(const struct classifier *classifier, const struct weighted_stack *stack,
			uint64_t wanted)
{
	stack_id at = stack->stack;
	while (at && model_stack(classifier->model, at)->frame != wanted)
		at = stack_caller(classifier, at);
	return at;
}
