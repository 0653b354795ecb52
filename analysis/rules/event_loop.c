/* The rule for an event loop's thread that waits outside its selector. */
#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* A thread dump can catch a loop in its own reads and writes, which never block. */
static bool is_own_io(const struct classifier *classifier, const struct stack_state *seen)
{
	return seen->is_from_dump && seen->info.kind == ACTIVITY_NETWORK &&
	       stack_nearest(classifier, seen->stack, ORIGIN_LIBRARY) !=
		       stack_nearest(classifier, seen->stack, ORIGIN_UNKNOWN_LIBRARY) &&
	       !(seen->info.inner_roles & (ROLE_REMOTE | ROLE_DATABASE));
}

static bool blocks_its_loop(const struct rule_context *ctx, const struct activity_group *group,
			    const struct activity_set *set)
{
	if (!ctx->analysis->is_timed)
		return set->samples >= EVENT_LOOP_MIN_DUMP_STACKS && group->kind != ACTIVITY_LOCK;
	double top_thread_share;
	activity_set_top_thread(set, &top_thread_share);
	return set->threads * top_thread_share >= EVENT_LOOP_BLOCKED_SHARE &&
	       set->samples >= EVENT_LOOP_MIN_SAMPLES &&
	       (group->kind != ACTIVITY_LOCK || set->slow > set->threads / 2);
}

static void find_blocked_loops(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		if (!group->is_in_event_loop || !activity_is_waiting(group->kind))
			continue;
		AUTO_ACTIVITY_SET struct activity_set set =
			activity_set_of_group(ctx->analysis, index);
		const struct stack_state *heaviest = activity_set_heaviest(&set);
		if (is_own_io(ctx->classifier, heaviest) || !blocks_its_loop(ctx, group, &set))
			continue;
		struct candidate *candidate =
			rule_report(ctx, SEVERITY_WARNING, "An event loop is blocked",
				    "Move the call to a worker pool. While it blocks, every "
				    "connection of that event loop waits.");
		add_set_evidence(ctx, &candidate->finding, &set);
		add_evidence(ctx, &candidate->finding, "%s: %s", describe_activity(&heaviest->info),
			     describe_thread_names(ctx, &set));
		candidate_set_subject(candidate, &set);
		candidate_depend_on(candidate, &set);
	}
}

const struct verdict_rule rule_blocked_event_loop = {
	.kind = "event-loop-blocked",
	.profile = PROFILE_WALL,
	.check = "event loops",
	.unavailable_reason = needs_waits,
	.apply = find_blocked_loops,
};
