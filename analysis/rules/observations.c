/* The rule that, if nothing is wrong, adds notes on where the working time goes. */
#include "analysis/rules/describe.h"

static void find_observations(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		if (group->threads < ctx->analysis->working * OBSERVATION_SHARE)
			continue;
		AUTO_ACTIVITY_SET struct activity_set set =
			activity_set_of_group(ctx->analysis, index);
		const struct stack_state *heaviest = activity_set_heaviest(&set);
		if (set.samples < OBSERVATION_SAMPLES && !heaviest->is_from_dump)
			continue;
		struct candidate *candidate =
			rule_report(ctx, SEVERITY_NOTE,
				    rule_format(ctx, "%s in %s", describe_activity(&heaviest->info),
						describe_sites(ctx, &set)),
				    "");
		add_set_evidence(ctx, &candidate->finding, &set);
		candidate_set_numbers(candidate, &set);
		candidate_depend_on(candidate, &set);
		candidate->share_source = SHARE_FROM_DEPENDENCY;
	}
}

const struct verdict_rule rule_observations = {
	.kind = "observation",
	.profile = PROFILE_WALL,
	.apply = find_observations,
	.only_without_warnings = true,
	.max_findings = OBSERVATIONS_MAX,
};
