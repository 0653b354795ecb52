/* Threads that queue for one lock, and what its holder does meanwhile. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

/* A holder counts as waiting only in a place where the wall-clock samples found it as well. */
#define WAITING_HOLDER_THREADS 0.3

/*
 * On a busy machine threads queue at any lock whose holder has lost its core. That is the lock's
 * fault only if much of the CPU time is spent under it.
 */
#define GUILTY_CPU_SHARE 0.35
#define GUILTY_CORES 0.25

/* The holder's innermost frame in the class that the waiters are in; or else its site. */
static stack_id find_pivot(const struct classifier *classifier, const struct stack_state *holder,
			   stack_id waiting_site)
{
	stack_id pivot = stack_nearest_in_class(classifier, holder->info.site,
						stack_method_info(classifier, waiting_site)->class);
	return pivot ? pivot : holder->info.site;
}

static double weigh_holders(const struct activity_set *holders, uint32_t group, double *in_chain)
{
	double waiting = 0;
	*in_chain = 0;
	struct activity *const *edge;
	for (uint32_t i = 0; (edge = table_row(&holders->members, i)); i++) {
		const struct activity_group *place =
			table_row(&holders->analysis->groups, (*edge)->group);
		if (!place || (*edge)->group == group)
			continue;
		if (place->kind == ACTIVITY_LOCK)
			*in_chain += (*edge)->threads;
		else if (activity_is_waiting(place->kind) &&
			 place->threads >= WAITING_HOLDER_THREADS)
			waiting += (*edge)->threads;
	}
	return waiting;
}

static bool is_guilty(const struct rule_context *ctx, struct site_total total)
{
	return total.weight >= ctx->running.weight * GUILTY_CPU_SHARE &&
	       total.weight >= GUILTY_CORES;
}

static bool computes_under_lock(const struct rule_context *ctx, const struct stack_state *waiter,
				const struct stack_state *holder)
{
	const struct classifier *classifier = ctx->classifier;
	stack_id site = waiter->info.site, pivot = find_pivot(classifier, holder, site);
	if (pivot && stack_method(classifier, pivot) != stack_method(classifier, site))
		return is_guilty(ctx, site_profile_total(&ctx->running, filter_under_method,
							 stack_method(classifier, pivot)));

	/* A lock inside a library covers only that one call. */
	stack_id leaf = stack_nearest(classifier, waiter->stack, ORIGIN_LIBRARY);
	return is_guilty(ctx, leaf == site
				      ? site_profile_total(&ctx->running, filter_under_method,
							   stack_method(classifier, site))
				      : site_profile_total(&ctx->running, filter_under_frame,
							   model_stack(ctx->model, site)->frame));
}

static bool is_convoy(const struct rule_context *ctx, uint32_t group,
		      const struct activity_set *waiters, const struct activity_set *holders)
{
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	double in_chain, waiting = weigh_holders(holders, group, &in_chain);
	if (in_chain > holders->threads / 2)
		return false; /* the lock that the holder waits for has its own turn */
	if (waiting > holders->threads / 2 || !ctx->model->profiles[PROFILE_CPU].taken)
		return waiting > 0 || !waiters->waits || waiters->slow > waiters->threads / 2;

	/* A queue at the log is a symptom of too much logging, which is for the next rules. */
	if (computes_under_lock(ctx, waiter, activity_set_heaviest(holders)))
		return waiter->info.work_category != ROLE_LOGGING;
	return waiters->stuck > waiters->threads / 2 ||
	       (waiters->slow > waiters->threads / 2 && !holders->samples);
}

static const char *say_lock(struct rule_context *ctx, const struct activity_group *group,
			    const struct stack_state *waiter)
{
	const char *class = say_class(ctx, group->subject);
	if (group->kind == ACTIVITY_VM_BLOCKED)
		return say(ctx, "the initialisation of %s", class);
	if (waiter->state == STATE_BLOCKED && *class)
		return say(ctx, "monitor %s", class);
	bool is_named = waiter->state != STATE_BLOCKED && *class && !strchr(class, '.');
	return say(ctx, "the %.*s in %s", (int)strcspn(is_named ? class : "lock", "$"),
		   is_named ? class : "lock", say_method(ctx, waiter->info.site));
}

static void describe_holder(struct rule_context *ctx, struct finding *finding,
			    const struct activity_set *holders, stack_id waiting_site)
{
	const struct stack_state *holder = activity_set_heaviest(holders);
	if (!holder->info.site) {
		give_evidence(ctx, finding, "%s",
			      holders->samples
				      ? "It is held briefly, by one running thread after another"
				      : "Nothing records its holder; for a dump, jstack -l lists "
					"more owners");
		finding->next = "Take the lock less often, or split it.";
		name_causes(ctx, finding, waiting_site);
		return;
	}
	double there = 0, read = 0;
	struct activity *const *edge;
	for (uint32_t i = 0; (edge = table_row(&holders->members, i)); i++) {
		stack_id site = activity_info(ctx->analysis, *edge)->site;
		read += site ? (*edge)->threads : 0;
		if (stack_method(ctx->classifier, site) ==
		    stack_method(ctx->classifier, holder->info.site))
			there += (*edge)->threads;
	}

	/* Each look at the holder is on record once for every waiter. */
	double looks =
		(double)holders->samples * read / holders->threads / MAX(holders->threads, 1);
	give_evidence(ctx, finding, "Held by %s%s, in %s of %s at %s", say_who(ctx, holders),
		      strstr(say_who(ctx, holders), " such as ") ? " in turn" : "",
		      say_share(ctx, there, read),
		      format_plural((uint64_t)MAX(looks + 0.5, 1),
				    ctx->analysis->is_timed ? "sample" : "look")
			      .text,
		      say_trail(ctx, holder->stack, holder->info.site));
	name_cause(ctx, finding, find_pivot(ctx->classifier, holder, waiting_site));
	name_causes(ctx, finding, holder->info.site);
}

static void report(struct rule_context *ctx, const struct activity_group *group,
		   const struct activity_set *waiters, const struct activity_set *holders)
{
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	struct finding *finding =
		inquiry_report(ctx, "lock-convoy", SEVERITY_WARNING,
			       say(ctx, "Lock convoy on %s", say_lock(ctx, group, waiter)),
			       waiter->info.work_category == ROLE_LOGGING
				       ? "Log less, or through an asynchronous appender."
				       : "Do the slow work outside the lock.");
	give_evidence(ctx, finding, "%s waiting in %s%s; %s", say_threads(ctx, waiters->threads),
		      say_place(ctx, waiter->info.site), say_others(ctx, waiters),
		      say_waits(ctx, waiters));
	describe_holder(ctx, finding, holders, waiter->info.site);
	if (waiters->waits && waiters->stuck > waiters->threads / 2 &&
	    activity_set_heaviest(holders)->state == STATE_WAITING)
		finding->next = "The holder waits without a time-out and may never go on: find "
				"what it waits for, and wait outside the lock.";
	mention_saturation(ctx, finding, waiters);
	inquiry_weigh(ctx, finding, activity_set_explain(waiters) + activity_set_explain(holders));
}

void rule_convoy(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++) {
		if ((group->kind != ACTIVITY_LOCK &&
		     !(group->kind == ACTIVITY_VM_BLOCKED && group->subject)) ||
		    group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set waiters =
			activity_set_of_group(ctx->analysis, index);
		AUTO_ACTIVITY_SET struct activity_set holders =
			activity_set_of_blockers(ctx->analysis, index);
		if (rule_is_significant(ctx, group->inclusive_threads, waiters.samples) &&
		    (group->kind == ACTIVITY_LOCK || holders.samples) &&
		    is_convoy(ctx, index, &waiters, &holders))
			report(ctx, group, &waiters, &holders);
	}
}
