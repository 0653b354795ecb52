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
static stack_id find_pivot(const struct cast *cast, const struct sight *holder,
			   stack_id waiting_site)
{
	stack_id pivot =
		cast_nearest_in(cast, holder->stance.site, cast_traits(cast, waiting_site)->class);
	return pivot ? pivot : holder->stance.site;
}

static double weigh_holders(const struct party *holders, uint32_t group, double *in_chain)
{
	double waiting = 0;
	*in_chain = 0;
	struct activity *const *hold;
	for (uint32_t i = 0; (hold = table_row(&holders->members, i)); i++) {
		const struct group *place = table_row(&holders->study->groups, (*hold)->group);
		if (!place || (*hold)->group == group)
			continue;
		if (place->doing == DOING_LOCK)
			*in_chain += (*hold)->threads;
		else if (doing_is_waiting(place->doing) && place->threads >= WAITING_HOLDER_THREADS)
			waiting += (*hold)->threads;
	}
	return waiting;
}

static bool is_guilty(const struct inquiry *inquiry, struct spot spot)
{
	return spot.weight >= inquiry->running.weight * GUILTY_CPU_SHARE &&
	       spot.weight >= GUILTY_CORES;
}

static bool computes_under_lock(const struct inquiry *inquiry, const struct sight *waiter,
				const struct sight *holder)
{
	const struct cast *cast = inquiry->cast;
	stack_id site = waiter->stance.site, pivot = find_pivot(cast, holder, site);
	if (pivot && cast_method(cast, pivot) != cast_method(cast, site))
		return is_guilty(inquiry, spots_find(&inquiry->running, spot_is_under_method,
						     cast_method(cast, pivot)));

	/* A lock inside a library covers only that one call. */
	stack_id leaf = cast_nearest(cast, waiter->stack, MAKER_LIBRARY);
	return is_guilty(inquiry, leaf == site
					  ? spots_find(&inquiry->running, spot_is_under_method,
						       cast_method(cast, site))
					  : spots_find(&inquiry->running, spot_is_under_frame,
						       model_stack(inquiry->model, site)->frame));
}

static bool is_convoy(const struct inquiry *inquiry, uint32_t group, const struct party *waiters,
		      const struct party *holders)
{
	const struct sight *waiter = party_typical(waiters);
	double in_chain, waiting = weigh_holders(holders, group, &in_chain);
	if (in_chain > holders->threads / 2)
		return false; /* the lock that the holder waits for has its own turn */
	if (waiting > holders->threads / 2 || !inquiry->model->profiles[PROFILE_CPU].taken)
		return waiting > 0 || !waiters->waits || waiters->slow > waiters->threads / 2;

	/* A queue at the log is a symptom of too much logging, which is for the next rules. */
	if (computes_under_lock(inquiry, waiter, party_typical(holders)))
		return waiter->stance.topic != ROLE_LOGGING;
	return waiters->still > waiters->threads / 2 ||
	       (waiters->slow > waiters->threads / 2 && !holders->samples);
}

static const char *say_lock(struct inquiry *inquiry, const struct group *group,
			    const struct sight *waiter)
{
	const char *class = say_class(inquiry, group->subject);
	if (group->doing == DOING_HELD)
		return say(inquiry, "the initialisation of %s", class);
	if (waiter->state == STATE_BLOCKED && *class)
		return say(inquiry, "monitor %s", class);
	bool is_named = waiter->state != STATE_BLOCKED && *class && !strchr(class, '.');
	return say(inquiry, "the %.*s in %s", (int)strcspn(is_named ? class : "lock", "$"),
		   is_named ? class : "lock", say_method(inquiry, waiter->stance.site));
}

static void describe_holder(struct inquiry *inquiry, struct finding *finding,
			    const struct party *holders, stack_id waiting_site)
{
	const struct sight *holder = party_typical(holders);
	if (!holder->stance.site) {
		give_evidence(inquiry, finding, "%s",
			      holders->samples
				      ? "It is held briefly, by one running thread after another"
				      : "Nothing records its holder; for a dump, jstack -l lists "
					"more owners");
		finding->next = "Take the lock less often, or split it.";
		name_causes(inquiry, finding, waiting_site);
		return;
	}
	double there = 0, read = 0;
	struct activity *const *hold;
	for (uint32_t i = 0; (hold = table_row(&holders->members, i)); i++) {
		stack_id site = study_stance(inquiry->study, *hold)->site;
		read += site ? (*hold)->threads : 0;
		if (cast_method(inquiry->cast, site) ==
		    cast_method(inquiry->cast, holder->stance.site))
			there += (*hold)->threads;
	}

	/* Each look at the holder is on record once for every waiter. */
	double looks =
		(double)holders->samples * read / holders->threads / MAX(holders->threads, 1);
	give_evidence(inquiry, finding, "Held by %s%s, in %s of %s at %s",
		      say_who(inquiry, holders),
		      strstr(say_who(inquiry, holders), " such as ") ? " in turn" : "",
		      say_share(inquiry, there, read),
		      format_plural((uint64_t)MAX(looks + 0.5, 1),
				    inquiry->study->is_timed ? "sample" : "look")
			      .text,
		      say_trail(inquiry, holder->stack, holder->stance.site));
	name_cause(inquiry, finding, find_pivot(inquiry->cast, holder, waiting_site));
	name_causes(inquiry, finding, holder->stance.site);
}

static void report(struct inquiry *inquiry, const struct group *group, const struct party *waiters,
		   const struct party *holders)
{
	const struct sight *waiter = party_typical(waiters);
	struct finding *finding =
		inquiry_report(inquiry, "lock-convoy", SEVERITY_WARNING,
			       say(inquiry, "Lock convoy on %s", say_lock(inquiry, group, waiter)),
			       waiter->stance.topic == ROLE_LOGGING
				       ? "Log less, or through an asynchronous appender."
				       : "Do the slow work outside the lock.");
	give_evidence(inquiry, finding, "%s waiting in %s%s; %s",
		      say_threads(inquiry, waiters->threads),
		      say_place(inquiry, waiter->stance.site), say_others(inquiry, waiters),
		      say_waits(inquiry, waiters));
	describe_holder(inquiry, finding, holders, waiter->stance.site);
	if (waiters->waits && waiters->still > waiters->threads / 2 &&
	    party_typical(holders)->state == STATE_WAITING)
		finding->next = "The holder waits without a time-out and may never go on: find "
				"what it waits for, and wait outside the lock.";
	mention_saturation(inquiry, finding, waiters);
	inquiry_weigh(inquiry, finding, party_explain(waiters) + party_explain(holders));
}

void rule_convoy(struct inquiry *inquiry)
{
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if ((group->doing != DOING_LOCK &&
		     !(group->doing == DOING_HELD && group->subject)) ||
		    group_is_explained(group))
			continue;
		AUTO_PARTY struct party waiters = party_of_group(inquiry->study, index);
		AUTO_PARTY struct party holders = party_of_holders(inquiry->study, index);
		if (inquiry_is_weighty(inquiry, group->burden, waiters.samples) &&
		    (group->doing == DOING_LOCK || holders.samples) &&
		    is_convoy(inquiry, index, &waiters, &holders))
			report(inquiry, group, &waiters, &holders);
	}
}
