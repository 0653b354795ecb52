/* Pools of threads that have none to spare. */
#include "analysis/rules/rules.h"

#define ALL 0.9
#define LASTING 0.8
#define BACKLOG_PER_THREAD 2
#define CALLERS_LEAST_THREADS 3
#define POOLS_EXAMINED 8

static struct activity_set gather_workers(struct thread_analysis *analysis,
					  const struct thread_pool *pool)
{
	struct activity_set workers = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		if (activity->group != TABLE_NONE && !activity->is_explained &&
		    analysis_thread_pool(analysis, activity->thread_index) == pool)
			activity_set_add(&workers, activity);
	return workers;
}

static bool is_starved(const struct thread_analysis *analysis, const struct thread_pool *pool,
		       const struct activity_set *waiters, const struct activity_set *runners)
{
	AUTO_ACTIVITY_SET struct activity_set workers = gather_workers(waiters->analysis, pool);
	if (workers.by_kind[ACTIVITY_FUTURE] < pool->size * ALL || workers.in_requests > 0 ||
	    runners->threads > waiters->threads / 20)
		return false;
	if (!analysis->is_timed)
		return pool->size > 1 &&
		       (analysis->dumps == 1 || workers.stuck > workers.threads * ALL);
	return pool->backlog_share >= LASTING
		       ? workers.slow > workers.threads * ALL
		       : pool->size > 1 && workers.stuck > workers.threads * ALL;
}

void rule_starved_pool(struct rule_context *ctx)
{
	struct thread_analysis *analysis = ctx->analysis;
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++) {
		if (group->kind != ACTIVITY_FUTURE || group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set waiters =
			activity_set_of_group(analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(analysis, index);
		const struct thread_pool *pool = activity_set_pool(&waiters);
		if (!pool || !pool_is_saturated(pool) ||
		    !is_starved(analysis, pool, &waiters, &runners))
			continue;

		const struct stack_state *stack_state = activity_set_heaviest(&waiters);
		bool is_sure = pool->backlog_share >= LASTING;
		struct finding *finding =
			inquiry_report(ctx, "thread-pool-starvation",
				       is_sure ? SEVERITY_CRITICAL : SEVERITY_WARNING,
				       say(ctx, "The pool %s %s on itself", say_pool(ctx, pool),
					   is_sure ? "waits" : "seems to wait"),
				       "Run the inner tasks in another pool, or inline.");
		give_evidence(ctx, finding,
			      "%s waiting for results that no thread works on, at %s; %s",
			      say_threads(ctx, waiters.threads),
			      say_trail(ctx, stack_state->stack, stack_state->info.site),
			      say_waits(ctx, &waiters));
		mention_saturation(ctx, finding, &waiters);
		name_causes(ctx, finding, stack_state->info.site);
		inquiry_weigh(ctx, finding, activity_set_explain(&waiters));
	}
}

static struct finding *report_saturation(struct rule_context *ctx, const struct thread_pool *pool,
					 const struct activity_set *workers, enum severity severity)
{
	const struct stack_state *stack_state = activity_set_heaviest(workers);
	struct finding *finding =
		inquiry_report(ctx, "thread-pool-saturation", severity,
			       say(ctx, "The pool %s is saturated", say_pool(ctx, pool)),
			       workers->waiting > workers->threads / 2
				       ? "Give it more threads, or make its tasks wait less."
				       : "Make its tasks cheaper, or give it more threads if there "
					 "are cores to spare.");
	mention_saturation(ctx, finding, workers);
	give_evidence(ctx, finding, "Its time goes mostly to %s (%s)",
		      say_trail(ctx, stack_state->stack, stack_state->info.site),
		      format_plural(workers->samples, "sample").text);
	return finding;
}

/* The task that the callers submitted says more than the helpers that it calls. */
static void name_task(struct rule_context *ctx, struct finding *finding,
		      const struct stack_state *worker, stack_id caller)
{
	const struct classifier *classifier = ctx->classifier;
	name_cause(ctx, finding,
		   stack_nearest_in_class(classifier, worker->info.site,
					  stack_method_info(classifier, caller)->class));
	name_causes(ctx, finding, worker->info.site);
}

/* Many threads wait for the results of a few. */
void rule_bottleneck_pool(struct rule_context *ctx)
{
	struct thread_analysis *analysis = ctx->analysis;
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++) {
		if (group->kind != ACTIVITY_FUTURE || group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set callers =
			activity_set_of_group(analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(analysis, index);
		const struct thread_pool *pool =
			runners.samples ? activity_set_pool(&runners) : NULL;
		if (!pool || !pool_is_saturated(pool) ||
		    !rule_is_significant(ctx, group->inclusive_threads, callers.samples) ||
		    callers.threads < CALLERS_LEAST_THREADS || callers.threads < pool->size * 1.5 ||
		    (analysis->is_timed && callers.slow < callers.threads / 2))
			continue;

		AUTO_ACTIVITY_SET struct activity_set workers = gather_workers(analysis, pool);
		if (!workers.samples)
			continue;
		stack_id site = activity_set_heaviest(&callers)->info.site;
		struct finding *finding = report_saturation(ctx, pool, &workers, SEVERITY_WARNING);
		give_evidence(ctx, finding, "%s waiting for it in %s; %s",
			      say_threads(ctx, callers.threads), say_place(ctx, site),
			      say_waits(ctx, &callers));
		name_task(ctx, finding, activity_set_heaviest(&workers), site);
		inquiry_weigh(ctx, finding,
			      activity_set_explain(&workers) + activity_set_explain(&callers));
	}
}

/* A queue that never empties. If the threads all compute, the machine is the limit. */
void rule_saturated_pool(struct rule_context *ctx)
{
	struct thread_analysis *analysis = ctx->analysis;
	const struct thread_pool *pool;
	for (uint32_t i = 0, seen = 0;
	     seen < POOLS_EXAMINED && (pool = table_row(&analysis->pools, i)); i++) {
		if (!pool_is_saturated(pool) || pool->backlog_share < LASTING ||
		    pool->backlog < pool->size * BACKLOG_PER_THREAD)
			continue;
		seen++;
		AUTO_ACTIVITY_SET struct activity_set workers = gather_workers(analysis, pool);
		if (workers.threads < pool->working / 2)
			continue;
		bool could_do_more =
			workers.waiting > workers.threads / 2 &&
			analysis->metrics.cores < analysis->metrics.available_cores * LASTING;
		struct finding *finding = report_saturation(
			ctx, pool, &workers, could_do_more ? SEVERITY_WARNING : SEVERITY_NOTE);
		name_causes(ctx, finding, activity_set_heaviest(&workers)->info.site);
		inquiry_weigh(ctx, finding, activity_set_explain(&workers));
	}
}
