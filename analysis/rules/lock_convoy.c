/*
 * The rule for threads that queue for one lock. The cause is what the lock holder does meanwhile.
 */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* The holder's innermost frame in the class in which the others wait; or else its call site. */
static stack_id find_locking_frame(const struct classifier *classifier,
				   const struct stack_state *holder, stack_id waiting_site)
{
	stack_id frame = stack_nearest_in_class(classifier, holder->info.site,
						stack_method_info(classifier, waiting_site)->class);
	return frame ? frame : holder->info.site;
}

/* In threads that were kept waiting. */
struct holder_waits {
	double for_another_lock;
	double for_anything_else;
};

static struct holder_waits sum_holder_waits(const struct activity_set *holders)
{
	struct holder_waits sums = {0};
	const struct activity *edge;
	for (uint32_t i = 0; (edge = activity_set_member(holders, i)); i++) {
		const struct activity_group *group =
			table_row(&holders->analysis->groups, edge->group);
		if (!group)
			continue;
		if (group->kind == ACTIVITY_LOCK)
			sums.for_another_lock += edge->threads;
		else if (activity_is_waiting(group->kind) &&
			 group->threads >= CONVOY_WAITING_HOLDER_THREADS)
			sums.for_anything_else += edge->threads;
	}
	return sums;
}

static bool uses_much_cpu(const struct rule_context *ctx, site_filter *filter, uint32_t wanted)
{
	double cores = site_profile_total(&ctx->running, filter, wanted).weight;
	return cores >= ctx->running.weight * CONVOY_CPU_SHARE && cores >= CONVOY_CORES;
}

static bool computes_under_lock(const struct rule_context *ctx, const struct stack_state *waiter,
				const struct stack_state *holder)
{
	const struct classifier *classifier = ctx->classifier;
	stack_id site = waiter->info.site, locking = find_locking_frame(classifier, holder, site);
	if (locking && stack_method(classifier, locking) != stack_method(classifier, site))
		return uses_much_cpu(ctx, filter_under_method, stack_method(classifier, locking));
	if (stack_nearest(classifier, waiter->stack, ORIGIN_LIBRARY) == site)
		return uses_much_cpu(ctx, filter_under_method, stack_method(classifier, site));

	/* A lock inside a library is held only during that one call. */
	return uses_much_cpu(ctx, filter_under_frame, model_stack(ctx->model, site)->frame);
}

static bool is_convoy(const struct rule_context *ctx, const struct activity_set *waiters,
		      const struct activity_set *holders)
{
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	struct holder_waits waits = sum_holder_waits(holders);
	if (waits.for_another_lock > holders->threads / 2)
		return false; /* in a chain of locks, only the last one is reported */
	if (waits.for_anything_else > holders->threads / 2 ||
	    !ctx->model->profiles[PROFILE_CPU].taken)
		return waits.for_anything_else > 0 || !waiters->waits.count ||
		       waiters->slow > waiters->threads / 2;

	/* If a logger is busy under its own lock, the fault is too much logging: hot code. */
	if (computes_under_lock(ctx, waiter, activity_set_heaviest(holders)))
		return waiter->info.work_category != ROLE_LOGGING;
	return waiters->stuck > waiters->threads / 2 ||
	       (waiters->slow > waiters->threads / 2 && !holders->samples);
}

static const char *describe_lock(struct rule_context *ctx, const struct activity_group *group,
				 const struct stack_state *waiter)
{
	const char *class = describe_class(ctx, group->subject);
	if (group->kind == ACTIVITY_VM_BLOCKED)
		return rule_format(ctx, "the initialisation of %s", class);
	if (waiter->state == STATE_BLOCKED && *class)
		return rule_format(ctx, "monitor %s", class);
	const char *name = *class && !strchr(class, '.') ? class : "lock";
	return rule_format(ctx, "the %.*s in %s", (int)strcspn(name, "$"), name,
			   describe_method(ctx, waiter->info.site));
}

static bool is_held_in_turn(const struct activity_set *holders)
{
	double share;
	uint32_t top = activity_set_top_thread(holders, &share);
	return share < SINGLE_THREAD_SHARE && *analysis_thread_name(holders->analysis, top);
}

static void add_holder_evidence(struct rule_context *ctx, struct finding *finding,
				const struct activity_set *holders, stack_id waiting_site)
{
	const struct stack_state *holder = activity_set_heaviest(holders);
	if (!holder->info.site) {
		finding_append_evidence(
			finding,
			holders->samples
				? "It is held briefly, by one running thread after another"
				: "The lock holder is not known. A thread dump from jstack -l "
				  "names more lock holders");
		finding->next = "Take the lock less often, or split it.";
		add_causes(ctx, finding, waiting_site);
		return;
	}
	double at_site = 0, with_stack = 0;
	const struct activity *edge;
	for (uint32_t i = 0; (edge = activity_set_member(holders, i)); i++) {
		stack_id site = activity_info(ctx->analysis, edge)->site;
		with_stack += site ? edge->threads : 0;
		if (stack_method(ctx->classifier, site) ==
		    stack_method(ctx->classifier, holder->info.site))
			at_site += edge->threads;
	}

	/* Each sample of the holder is recorded once for every waiting thread. */
	double samples =
		(double)holders->samples * with_stack / holders->threads / MAX(holders->threads, 1);
	add_evidence(ctx, finding, "Held by %s%s, in %s of %s at %s",
		     describe_thread_names(ctx, holders),
		     is_held_in_turn(holders) ? " in turn" : "",
		     describe_share(ctx, at_site, with_stack),
		     format_plural((uint64_t)MAX(samples + 0.5, 1), "sample").text,
		     describe_stack(ctx, finding, holder->stack, holder->info.site));
	add_cause(ctx, finding, find_locking_frame(ctx->classifier, holder, waiting_site));
	add_causes(ctx, finding, holder->info.site);
}

static void report_convoy(struct rule_context *ctx, const struct activity_group *group,
			  const struct activity_set *waiters, const struct activity_set *holders)
{
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_WARNING,
		rule_format(ctx, "Lock convoy on %s", describe_lock(ctx, group, waiter)),
		waiter->info.work_category == ROLE_LOGGING
			? "Log less, or log through an asynchronous appender."
			: "Do the slow work outside the lock.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s waiting in %s%s; %s",
		     describe_thread_count(ctx, waiters->threads),
		     describe_frame(ctx, finding, waiter->info.site),
		     describe_other_sites(ctx, waiters), describe_waits(ctx, waiters));
	add_holder_evidence(ctx, finding, holders, waiter->info.site);
	if (waiters->waits.count && waiters->stuck > waiters->threads / 2 &&
	    activity_set_heaviest(holders)->state == STATE_WAITING)
		finding->next = "The lock holder waits without a timeout and may never continue. "
				"Find what it waits for, and wait outside the lock.";
	add_saturation_evidence(ctx, finding, waiters);
	candidate_set_subject(candidate, waiters);
	candidate_explain(candidate, holders);
	candidate_depend_on(candidate, waiters);
}

static void find_convoys(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		bool awaits_class = group->kind == ACTIVITY_VM_BLOCKED && group->subject;
		if (group->kind != ACTIVITY_LOCK && !awaits_class)
			continue;
		AUTO_ACTIVITY_SET struct activity_set waiters =
			activity_set_of_group(ctx->analysis, index);
		AUTO_ACTIVITY_SET struct activity_set holders =
			activity_set_of_blockers(ctx->analysis, index);
		if (rule_is_significant(ctx, group->inclusive_threads, waiters.samples) &&
		    (!awaits_class || holders.samples) && is_convoy(ctx, &waiters, &holders))
			report_convoy(ctx, group, &waiters, &holders);
	}
}

const struct verdict_rule rule_lock_convoy = {
	.kind = "lock-convoy",
	.profile = PROFILE_WALL,
	.check = "lock convoy",
	.unavailable_reason = needs_waits,
	.apply = find_convoys,
};
