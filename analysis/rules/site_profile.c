#include "analysis/rules/site_profile.h"

struct site_sum {
	method_id site;
	double weight;
	const struct weighed_stack *heaviest;
};

struct spots spots_of(const struct cast *cast)
{
	return (struct spots){.cast = cast,
			      .stacks = table_of(sizeof(struct weighed_stack),
						 offsetof(struct weighed_stack, stance),
						 STUDY_MAX_ROWS)};
}

void spots_deinit(struct spots *spots)
{
	table_deinit(&spots->stacks);
}

void spots_add(struct spots *spots, stack_id stack, string_id subject, double weight,
	       uint64_t samples)
{
	struct weighed_stack fresh = {.stack = stack, .subject = subject};
	struct weighed_stack *row = table_row(&spots->stacks, table_find(&spots->stacks, &fresh));
	if (!row) {
		fresh.stance = stance_of(spots->cast, stack, STATE_RUNNABLE, false);
		row = fresh.stance.site
			      ? table_row(&spots->stacks, table_intern(&spots->stacks, &fresh))
			      : NULL;
	}
	if (!row)
		return;
	row->weight += weight;
	row->samples += samples;
	spots->weight += weight;
	spots->samples += samples;
}

struct spot spots_find(const struct spots *spots, spot_test *test, uint32_t wanted)
{
	AUTO_TABLE struct table sites =
		table_of(sizeof(struct site_sum), sizeof(method_id), STUDY_MAX_ROWS);
	struct spot spot = {0};
	const struct weighed_stack *row;
	for (uint32_t i = 0; (row = table_row(&spots->stacks, i)); i++) {
		if (test && !test(spots->cast, row, wanted))
			continue;
		struct site_sum fresh = {cast_method(spots->cast, row->stance.site), 0, row};
		struct site_sum *sum = table_row(&sites, table_intern(&sites, &fresh));
		if (!sum)
			continue;
		spot.weight += row->weight;
		spot.samples += row->samples;
		sum->weight += row->weight;
		sum->heaviest = row->weight > sum->heaviest->weight ? row : sum->heaviest;
		if (sum->weight > spot.site_weight) {
			spot.site_weight = sum->weight;
			spot.heaviest = sum->heaviest;
		}
	}
	return spot;
}

bool spot_is_at(const struct cast *cast, const struct weighed_stack *stack, uint32_t wanted)
{
	return cast_method(cast, stack->stance.site) == wanted;
}

bool spot_is_about(const struct cast *cast, const struct weighed_stack *stack, uint32_t wanted)
{
	(void)cast;
	return stack->stance.topic == wanted;
}

bool spot_is_below_role(const struct cast *cast, const struct weighed_stack *stack, uint32_t wanted)
{
	(void)cast;
	return stack->stance.below & wanted;
}

bool spot_is_under_method(const struct cast *cast, const struct weighed_stack *stack,
			  uint32_t wanted)
{
	return cast_has_method(cast, stack->stack, wanted);
}

bool spot_is_under_frame(const struct cast *cast, const struct weighed_stack *stack,
			 uint32_t wanted)
{
	stack_id at = stack->stack;
	while (at && model_stack(cast->model, at)->frame != wanted)
		at = cast_caller(cast, at);
	return at;
}
