/* Pools of threads that have none to spare. */
#include "analysis/rules/rules.h"

#define ALL 0.9
#define LASTING 0.8
#define BACKLOG_PER_THREAD 2
#define CALLERS_LEAST_THREADS 3
#define POOLS_EXAMINED 8

static struct party gather_workers(struct study *study, const struct pool *pool)
{
	struct party workers = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++)
		if (activity->group != TABLE_NONE && !activity->is_explained &&
		    study_pool(study, activity->person) == pool)
			party_add(&workers, activity);
	return workers;
}

static bool is_starved(const struct study *study, const struct pool *pool,
		       const struct party *waiters, const struct party *runners)
{
	AUTO_PARTY struct party workers = gather_workers(waiters->study, pool);
	if (workers.by_doing[DOING_FUTURE] < pool->size * ALL || workers.in_requests > 0 ||
	    runners->threads > waiters->threads / 20)
		return false;
	if (!study->is_timed)
		return pool->size > 1 &&
		       (study->dumps == 1 || workers.still > workers.threads * ALL);
	return pool->backlog_share >= LASTING
		       ? workers.slow > workers.threads * ALL
		       : pool->size > 1 && workers.still > workers.threads * ALL;
}

void rule_starved_pool(struct inquiry *inquiry)
{
	struct study *study = inquiry->study;
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if (group->doing != DOING_FUTURE || group_is_explained(group))
			continue;
		AUTO_PARTY struct party waiters = party_of_group(study, index);
		AUTO_PARTY struct party runners = party_of_holders(study, index);
		const struct pool *pool = party_pool(&waiters);
		if (!pool || !pool_is_saturated(pool) ||
		    !is_starved(study, pool, &waiters, &runners))
			continue;

		const struct sight *sight = party_typical(&waiters);
		bool is_sure = pool->backlog_share >= LASTING;
		struct finding *finding = inquiry_report(
			inquiry, "thread-pool-starvation",
			is_sure ? SEVERITY_CRITICAL : SEVERITY_WARNING,
			say(inquiry, "The pool %s %s on itself", say_pool(inquiry, pool),
			    is_sure ? "waits" : "seems to wait"),
			"Run the inner tasks in another pool, or inline.");
		give_evidence(inquiry, finding,
			      "%s waiting for results that no thread works on, at %s; %s",
			      say_threads(inquiry, waiters.threads),
			      say_trail(inquiry, sight->stack, sight->stance.site),
			      say_waits(inquiry, &waiters));
		mention_saturation(inquiry, finding, &waiters);
		name_causes(inquiry, finding, sight->stance.site);
		inquiry_weigh(inquiry, finding, party_explain(&waiters));
	}
}

static struct finding *report_saturation(struct inquiry *inquiry, const struct pool *pool,
					 const struct party *workers, enum severity severity)
{
	const struct sight *sight = party_typical(workers);
	struct finding *finding =
		inquiry_report(inquiry, "thread-pool-saturation", severity,
			       say(inquiry, "The pool %s is saturated", say_pool(inquiry, pool)),
			       workers->waiting > workers->threads / 2
				       ? "Give it more threads, or make its tasks wait less."
				       : "Make its tasks cheaper, or give it more threads if there "
					 "are cores to spare.");
	mention_saturation(inquiry, finding, workers);
	give_evidence(inquiry, finding, "Its time goes mostly to %s (%s)",
		      say_trail(inquiry, sight->stack, sight->stance.site),
		      format_plural(workers->samples, "sample").text);
	return finding;
}

/* The task that the callers submitted says more than the helpers that it calls. */
static void name_task(struct inquiry *inquiry, struct finding *finding, const struct sight *worker,
		      stack_id caller)
{
	const struct cast *cast = inquiry->cast;
	name_cause(inquiry, finding,
		   cast_nearest_in(cast, worker->stance.site, cast_traits(cast, caller)->class));
	name_causes(inquiry, finding, worker->stance.site);
}

/* Many threads wait for the results of a few. */
void rule_bottleneck_pool(struct inquiry *inquiry)
{
	struct study *study = inquiry->study;
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++) {
		if (group->doing != DOING_FUTURE || group_is_explained(group))
			continue;
		AUTO_PARTY struct party callers = party_of_group(study, index);
		AUTO_PARTY struct party runners = party_of_holders(study, index);
		const struct pool *pool = runners.samples ? party_pool(&runners) : NULL;
		if (!pool || !pool_is_saturated(pool) ||
		    !inquiry_is_weighty(inquiry, group->burden, callers.samples) ||
		    callers.threads < CALLERS_LEAST_THREADS || callers.threads < pool->size * 1.5 ||
		    (study->is_timed && callers.slow < callers.threads / 2))
			continue;

		AUTO_PARTY struct party workers = gather_workers(study, pool);
		if (!workers.samples)
			continue;
		stack_id site = party_typical(&callers)->stance.site;
		struct finding *finding =
			report_saturation(inquiry, pool, &workers, SEVERITY_WARNING);
		give_evidence(inquiry, finding, "%s waiting for it in %s; %s",
			      say_threads(inquiry, callers.threads), say_place(inquiry, site),
			      say_waits(inquiry, &callers));
		name_task(inquiry, finding, party_typical(&workers), site);
		inquiry_weigh(inquiry, finding, party_explain(&workers) + party_explain(&callers));
	}
}

/* A queue that never empties. If the threads all compute, the machine is the limit. */
void rule_saturated_pool(struct inquiry *inquiry)
{
	struct study *study = inquiry->study;
	const struct pool *pool;
	for (uint32_t i = 0, seen = 0;
	     seen < POOLS_EXAMINED && (pool = table_row(&study->pools, i)); i++) {
		if (!pool_is_saturated(pool) || pool->backlog_share < LASTING ||
		    pool->backlog < pool->size * BACKLOG_PER_THREAD)
			continue;
		seen++;
		AUTO_PARTY struct party workers = gather_workers(study, pool);
		if (workers.threads < pool->working / 2)
			continue;
		bool could_do_more = workers.waiting > workers.threads / 2 &&
				     study->load.cores < study->load.available_cores * LASTING;
		struct finding *finding = report_saturation(
			inquiry, pool, &workers, could_do_more ? SEVERITY_WARNING : SEVERITY_NOTE);
		name_causes(inquiry, finding, party_typical(&workers)->stance.site);
		inquiry_weigh(inquiry, finding, party_explain(&workers));
	}
}
