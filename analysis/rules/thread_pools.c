/* Rules for thread pools that have no free thread. */
#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define CHECK_THREAD_POOLS "thread pools"
#define KIND_SATURATION "thread-pool-saturation"
#define MAX_POOLS_EXAMINED 8

/* What the pool's threads do while they are not idle: all of it, or only waits for futures. */
static struct activity_set work_of_pool(const struct thread_analysis *analysis,
					const struct thread_pool *pool, bool only_futures)
{
	struct activity_set workers = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		if (activity->group != TABLE_NONE &&
		    analysis_thread_pool(analysis, activity->thread_index) == pool &&
		    (!only_futures || activity_info(analysis, activity)->kind == ACTIVITY_FUTURE))
			activity_set_add(&workers, activity);
	return workers;
}

static bool is_starved(const struct thread_analysis *analysis, const struct thread_pool *pool,
		       const struct activity_set *waiters, const struct activity_set *runners)
{
	AUTO_ACTIVITY_SET struct activity_set workers = work_of_pool(analysis, pool, false);
	if (workers.by_kind[ACTIVITY_FUTURE] < pool->size * STARVED_THREADS_SHARE ||
	    workers.in_requests > 0 ||
	    runners->threads > waiters->threads * STARVED_MAX_RUNNER_SHARE)
		return false;
	bool are_stuck = workers.stuck > workers.threads * STARVED_THREADS_SHARE;
	if (!analysis->is_timed)
		return pool->size > 1 && (analysis->dumps == 1 || are_stuck);
	if (pool->backlog_share >= LASTING_BACKLOG_SHARE)
		return workers.slow > workers.threads * STARVED_THREADS_SHARE;
	return pool->size > 1 && are_stuck;
}

static void report_starvation(struct rule_context *ctx, const struct thread_pool *pool,
			      const struct activity_set *waiters)
{
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	bool is_certain = pool->backlog_share >= LASTING_BACKLOG_SHARE;
	struct candidate *candidate = rule_report(
		ctx, is_certain ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		rule_format(ctx, "The pool %s %s on itself", describe_pool(ctx, pool),
			    is_certain ? "waits" : "seems to wait"),
		"Its tasks wait for other tasks that need a thread of the same pool. Run those in "
		"another pool, or call them directly.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s waiting for results that no thread works on, at %s; %s",
		     describe_thread_count(ctx, waiters->threads),
		     describe_stack(ctx, finding, waiter->stack, waiter->info.site),
		     describe_waits(ctx, waiters));
	add_saturation_evidence(ctx, finding, waiters);
	add_causes(ctx, finding, waiter->info.site);
	candidate_set_subject(candidate, waiters);
	candidate_depend_on(candidate, waiters);
	AUTO_ACTIVITY_SET struct activity_set all_waiters = work_of_pool(ctx->analysis, pool, true);
	candidate_depend_on_threads(candidate, &all_waiters, pool->size * STARVED_THREADS_SHARE);
}

/* All threads of a pool wait for results that no thread works on. */
static void find_starvation(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		if (group->kind != ACTIVITY_FUTURE)
			continue;
		AUTO_ACTIVITY_SET struct activity_set waiters =
			activity_set_of_group(analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(analysis, index);
		const struct thread_pool *pool = activity_set_pool(&waiters);
		if (pool && pool_is_saturated(pool) &&
		    is_starved(analysis, pool, &waiters, &runners))
			report_starvation(ctx, pool, &waiters);
	}
}

const struct verdict_rule rule_pool_starvation = {
	.kind = "thread-pool-starvation",
	.profile = PROFILE_WALL,
	.check = CHECK_THREAD_POOLS,
	.unavailable_reason = needs_waits,
	.apply = find_starvation,
};

static struct candidate *report_saturation(struct rule_context *ctx, const struct thread_pool *pool,
					   const struct activity_set *workers,
					   enum severity severity)
{
	const struct stack_state *worker = activity_set_heaviest(workers);
	struct candidate *candidate =
		rule_report(ctx, severity,
			    rule_format(ctx, "The pool %s is saturated", describe_pool(ctx, pool)),
			    workers->waiting > workers->threads / 2
				    ? "Give it more threads, or make its tasks wait less."
				    : "Make its tasks cheaper, or give it more threads if there "
				      "are free cores.");
	struct finding *finding = &candidate->finding;
	add_saturation_evidence(ctx, finding, workers);
	add_evidence(ctx, finding, "Its time goes mostly to %s (%s)",
		     describe_stack(ctx, finding, worker->stack, worker->info.site),
		     format_plural(workers->samples, "sample").text);
	candidate_set_subject(candidate, workers);
	return candidate;
}

static void report_bottleneck(struct rule_context *ctx, const struct thread_pool *pool,
			      const struct activity_set *callers)
{
	const struct classifier *classifier = ctx->classifier;
	AUTO_ACTIVITY_SET struct activity_set workers = work_of_pool(ctx->analysis, pool, false);
	if (!workers.samples)
		return;
	stack_id caller = activity_set_heaviest(callers)->info.site;
	struct candidate *candidate = report_saturation(ctx, pool, &workers, SEVERITY_WARNING);
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s waiting for it in %s; %s",
		     describe_thread_count(ctx, callers->threads),
		     describe_frame(ctx, finding, caller), describe_waits(ctx, callers));

	/* The task that the callers submitted is a better cause than the methods that it calls. */
	stack_id worker = activity_set_heaviest(&workers)->info.site;
	add_cause(ctx, finding,
		  stack_nearest_in_class(classifier, worker,
					 stack_method_info(classifier, caller)->class));
	add_causes(ctx, finding, worker);
	candidate_explain(candidate, callers);
	candidate_depend_on(candidate, callers);
	candidate_depend_on(candidate, &workers);
}

/* Many threads wait for results from a pool of few threads. */
static void find_bottlenecks(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		if (group->kind != ACTIVITY_FUTURE)
			continue;
		AUTO_ACTIVITY_SET struct activity_set callers =
			activity_set_of_group(analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(analysis, index);
		const struct thread_pool *pool =
			runners.samples ? activity_set_pool(&runners) : NULL;
		if (pool && pool_is_saturated(pool) &&
		    rule_is_significant(ctx, group->inclusive_threads, callers.samples) &&
		    callers.threads >= BOTTLENECK_MIN_CALLERS &&
		    callers.threads >= pool->size * BOTTLENECK_CALLERS_PER_THREAD &&
		    (!analysis->is_timed || callers.slow >= callers.threads / 2))
			report_bottleneck(ctx, pool, &callers);
	}
}

const struct verdict_rule rule_pool_bottleneck = {
	.kind = KIND_SATURATION,
	.profile = PROFILE_WALL,
	.check = CHECK_THREAD_POOLS,
	.unavailable_reason = needs_waits,
	.apply = find_bottlenecks,
};

/* A pool's queue never empties. It is only a note if more threads would not help. */
static void find_backlogs(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct jvm_metrics *metrics = ctx->metrics;
	const struct thread_pool *pool;
	for (uint32_t i = 0, examined = 0;
	     examined < MAX_POOLS_EXAMINED && (pool = table_row(&analysis->pools, i)); i++) {
		if (!pool_is_saturated(pool) || pool->backlog_share < LASTING_BACKLOG_SHARE ||
		    pool->backlog < pool->size * SATURATED_BACKLOG_PER_THREAD)
			continue;
		examined++;
		AUTO_ACTIVITY_SET struct activity_set workers = work_of_pool(analysis, pool, false);
		bool more_threads_help =
			workers.waiting > workers.threads / 2 &&
			metrics->cores < metrics->available_cores * SATURATED_MAX_CPU_SHARE;
		struct candidate *candidate = report_saturation(
			ctx, pool, &workers, more_threads_help ? SEVERITY_WARNING : SEVERITY_NOTE);
		add_causes(ctx, &candidate->finding, activity_set_heaviest(&workers)->info.site);
		candidate_depend_on(candidate, &workers);
	}
}

const struct verdict_rule rule_pool_backlog = {
	.kind = KIND_SATURATION,
	.profile = PROFILE_WALL,
	.check = CHECK_THREAD_POOLS,
	.unavailable_reason = needs_waits,
	.apply = find_backlogs,
};
