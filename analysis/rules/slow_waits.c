/* Rules for long waits in the middle of work, other than waits for a lock or a resource pool. */
#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define CHECK_SLOW_CALLS "slow calls"
#define KIND_SLOW_IO "slow-io"
#define KIND_SLOW_WAIT "slow-wait"

struct wait_type {
	const char *kind; /* NULL if these rules do not cover the activity */
	const char *title;
	const char *next;
};

static const struct wait_type wait_types[ACTIVITY_KIND_COUNT] = {
	[ACTIVITY_NETWORK] =
		{KIND_SLOW_IO, "Slow downstream call",
		 "Look at the service that it calls. Give the call a timeout, and limit "
		 "how many run at once."},
	[ACTIVITY_FILE] = {KIND_SLOW_IO, "Slow file I/O",
			   "Look at the disk or the pipe. Buffer the I/O, or move it out of the "
			   "request."},
	[ACTIVITY_NATIVE] =
		{KIND_SLOW_IO, "Slow native call",
		 "Find out what the native code waits for. jdiag report --details shows "
		 "its frames."},
	[ACTIVITY_SLEEP] =
		{KIND_SLOW_WAIT, "Sleeping in the middle of work",
		 "If it sleeps before a retry, look at what fails. Otherwise schedule the "
		 "work instead of sleeping."},
	[ACTIVITY_FUTURE] = {KIND_SLOW_WAIT, "Slow wait for a result",
			     "Find what should produce the result; it is often a remote call. Give "
			     "the wait a timeout."},
	[ACTIVITY_PERMIT] = {KIND_SLOW_WAIT, "Slow wait for a permit",
			     "Look for code that does not release the semaphore, or give it more "
			     "permits."},
	[ACTIVITY_PUT] = {KIND_SLOW_WAIT, "A queue is full",
			  "Look at the queue's consumer: it is too slow, or it has stopped."},
	[ACTIVITY_TAKE] = {KIND_SLOW_WAIT, "Slow wait on a queue",
			   "Find what should fill the queue. Give the wait a timeout."},
	[ACTIVITY_CONDITION] = {KIND_SLOW_WAIT, "Slow wait for a notification",
				"Find what should notify the thread. Give the wait a timeout."},
};

static const struct wait_type database_wait = {
	KIND_SLOW_IO, "Slow database call",
	"Look at the query's plan, and at the database's locks and load."};

/*
 * A loop that waits for work can look like any other wait, however deep its stack is. And reading
 * the next request from a socket can look like reading the answer to a call.
 */
static bool could_be_idle(const struct activity_group *group, const struct activity_set *set)
{
	const struct stack_info *info = &activity_set_heaviest(set)->info;
	bool is_network = group->kind == ACTIVITY_NETWORK;
	if (set->in_requests > set->threads / 2 || group->inclusive_threads >= group->threads + 1)
		return false;
	if (set->mid_task > set->threads / 2)
		return !is_network && group->kind != ACTIVITY_PUT &&
		       group->inclusive_threads < SLEEPING_TASKS_MIN_THREADS;
	if (stack_is_database_wait(info))
		return false;
	if (set->threads < BACKGROUND_MAX_THREADS)
		return true;
	if (is_network)
		return !(info->inner_roles & ROLE_REMOTE) &&
		       !stack_method_info(&set->analysis->classifier, info->site)->is_client;
	bool makes_progress = set->waits.count && set->stuck <= set->threads / 2;
	return (group->kind != ACTIVITY_SLEEP && group->kind != ACTIVITY_FUTURE) ||
	       (!makes_progress && info->context != CONTEXT_TASK);
}

static bool fills_its_pool(const struct activity_set *set)
{
	const struct thread_pool *pool = activity_set_pool(set);
	return pool && pool->size >= BACKGROUND_MAX_THREADS &&
	       set->threads >= pool->size * POOL_FILLED_SHARE;
}

static bool is_slow(const struct rule_context *ctx, const struct activity_group *group,
		    const struct activity_set *set)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (could_be_idle(group, set))
		return false;

	/* A single thread dump cannot tell a slow call from a frequent one. */
	if (!analysis->is_timed && analysis->dumps <= 1)
		return (!analysis->dumps || fills_its_pool(set)) &&
		       rule_is_significant(ctx, group->inclusive_threads, set->samples);
	if (set->slow <= 0 || (!set->waits.count && set->slow < set->threads * UNTIMED_SLOW_SHARE))
		return false;
	if (set->in_requests > set->threads / 2 && set->slow >= SINGLE_REQUEST_THREADS &&
	    wait_times_longest_ns(&set->waits) >= SINGLE_REQUEST_WAIT_NS &&
	    set->slow >= analysis->working / 2)
		return true;
	return rule_is_significant(ctx, group->inclusive_threads * set->slow / set->threads,
				   set->samples);
}

/* `runners` are the threads that work on the results that `waiters` wait for. */
static void report_slow_wait(struct rule_context *ctx, const struct activity_group *group,
			     const struct activity_set *waiters, const struct activity_set *runners)
{
	const struct stack_state *runner = activity_set_heaviest(runners);
	const struct wait_type *type = stack_is_database_wait(&activity_set_heaviest(waiters)->info)
					       ? &database_wait
					       : &wait_types[group->kind];
	struct candidate *candidate =
		rule_report(ctx, SEVERITY_WARNING,
			    rule_format(ctx, "%s in %s", type->title, describe_sites(ctx, waiters)),
			    type->next);
	struct finding *finding = &candidate->finding;
	finding->kind = type->kind;
	add_cause(ctx, finding, runner->info.site);
	add_set_evidence(ctx, finding, waiters);
	if (runner->info.site) {
		add_evidence(ctx, finding, "The work is done by %s, mostly at %s",
			     describe_thread_names(ctx, runners),
			     describe_stack(ctx, finding, runner->stack, runner->info.site));
		finding->next = "Make that work shorter, or stop waiting for it.";
	}
	add_saturation_evidence(ctx, finding, waiters);
	if (group->inclusive_threads >= group->threads + 1)
		add_evidence(ctx, finding, "Waiting for those threads: %s",
			     describe_thread_count(ctx, group->inclusive_threads - group->threads));
	candidate_set_subject(candidate, waiters);
	candidate_explain(candidate, runners);
	candidate_depend_on(candidate, waiters);
}

static void find_slow_waits(struct rule_context *ctx, bool for_futures)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++) {
		if (!wait_types[group->kind].kind ||
		    (group->kind == ACTIVITY_FUTURE) != for_futures)
			continue;
		AUTO_ACTIVITY_SET struct activity_set waiters =
			activity_set_of_group(ctx->analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(ctx->analysis, index);
		if (is_slow(ctx, group, &waiters))
			report_slow_wait(ctx, group, &waiters, &runners);
	}
}

static void find_slow_calls(struct rule_context *ctx)
{
	find_slow_waits(ctx, false);
}

const struct verdict_rule rule_slow_call = {
	.kind = KIND_SLOW_IO, /* or KIND_SLOW_WAIT: see wait_types */
	.profile = PROFILE_WALL,
	.check = CHECK_SLOW_CALLS,
	.unavailable_reason = needs_waits,
	.apply = find_slow_calls,
};

/* A rule of its own, with a lower precedence: such a wait is often a symptom of hot code. */
static void find_slow_futures(struct rule_context *ctx)
{
	find_slow_waits(ctx, true);
}

const struct verdict_rule rule_slow_future = {
	.kind = KIND_SLOW_WAIT,
	.profile = PROFILE_WALL,
	.check = CHECK_SLOW_CALLS,
	.unavailable_reason = needs_waits,
	.apply = find_slow_futures,
};
