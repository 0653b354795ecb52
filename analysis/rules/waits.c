/* Waits in the middle of work that no lock or pool explains; and notes on where the time goes. */
#include "analysis/rules/rules.h"

#include <sys/param.h>

#include "core/clock.h"

#define BLOCKED_LOOP_SHARE 0.2
#define BLOCKED_LOOP_SAMPLES 10
#define BLOCKED_LOOP_SIGHTINGS 2

/* One request at a time is enough if each waits this long. */
#define LONE_THREADS 0.7
#define LONE_WAIT_NS NS_PER_SECOND

/* Outside requests, a loop that sleeps between its rounds looks much like a task that does. */
#define BACKGROUND_SLEEPERS 3
#define BACKGROUND_CROWD 5.5
#define MOSTLY 0.7
#define FILLED_SHARE 0.9
#define PINNED_SHARE 0.7 /* of the cores, which is how many carriers there are */

#define OBSERVATIONS_MAX 3
#define OBSERVED_SHARE 0.1
#define OBSERVED_SAMPLES 10

struct wording {
	const char *kind;
	const char *title; /* of a fault */
	const char *plain; /* what the thread does */
	const char *next;
};

static const struct wording wordings[ACTIVITY_KIND_COUNT] = {
	[ACTIVITY_RUNNING] = {.plain = "Computing"},
	[ACTIVITY_VM_BLOCKED] = {.plain = "Held up by the JVM"},
	[ACTIVITY_LOCK] = {.plain = "Waiting for a lock"},
	[ACTIVITY_PINNED] = {.plain = "Carrying a virtual thread"},
	[ACTIVITY_POOL] = {.plain = "Waiting for a pool"},
	[ACTIVITY_NETWORK] = {"slow-io", "Slow downstream call", "Waiting for the network",
			      "Look at the service that it calls; give the call a time-out and a "
			      "limit of its own."},
	[ACTIVITY_FILE] =
		{"slow-io", "Slow file I/O", "Waiting for a file",
		 "Look at the disk or pipe behind it; buffer the I/O, or move it out of the "
		 "request."},
	[ACTIVITY_NATIVE] =
		{"slow-io", "Slow native call", "Waiting in native code",
		 "Find out what the native code waits for; jdiag report --details shows "
		 "its frames."},
	[ACTIVITY_SLEEP] = {"slow-wait", "Sleeping in the middle of work", "Sleeping",
			    "If it is retrying, look at what fails; otherwise schedule the work "
			    "instead of sleeping."},
	[ACTIVITY_FUTURE] =
		{"slow-wait", "Slow wait for a result", "Waiting for a result",
		 "Find what is to complete it, often a remote call; give the wait a time-out."},
	[ACTIVITY_PERMIT] =
		{"slow-wait", "Slow wait for a permit", "Waiting for a permit",
		 "Look for a path that does not release the semaphore, or raise its limit."},
	[ACTIVITY_PUT] = {"slow-wait", "A queue is full", "Waiting for room in a queue",
			  "Its consumer is too slow or has stopped: look at that thread."},
	[ACTIVITY_TAKE] = {"slow-wait", "Slow wait on a queue", "Waiting on a queue",
			   "Find what is to fill the queue; give the wait a time-out."},
	[ACTIVITY_CONDITION] = {"slow-wait", "Slow wait for a signal", "Waiting for a signal",
				"Find what is to signal it; give the wait a time-out."},
};

static const struct wording slow_database = {
	"slow-io", "Slow database call", "Waiting for the database",
	"Look at the query's plan, and at the database's locks and load."};

static const struct wording *wording_of(const struct stack_info *info)
{
	return info->kind == ACTIVITY_NETWORK && info->inner_roles & ROLE_DATABASE
		       ? &slow_database
		       : &wordings[info->kind];
}

static void describe(struct rule_context *ctx, struct finding *finding,
		     const struct activity_set *set)
{
	const struct stack_state *stack_state = activity_set_heaviest(set);
	give_evidence(ctx, finding, "%s at %s; %s", say_threads(ctx, set->threads),
		      say_trail(ctx, stack_state->stack, stack_state->info.site),
		      say_waits(ctx, set));
	name_sites(ctx, finding, set);
}

static bool blocks_its_loop(const struct rule_context *ctx, const struct activity_group *group,
			    const struct activity_set *set)
{
	double share;
	activity_set_top_thread(set, &share);
	if (!ctx->analysis->is_timed)
		return set->samples >= BLOCKED_LOOP_SIGHTINGS && group->kind != ACTIVITY_LOCK;
	return set->threads * share >= BLOCKED_LOOP_SHARE && set->samples >= BLOCKED_LOOP_SAMPLES &&
	       (group->kind != ACTIVITY_LOCK || set->slow > set->threads / 2);
}

void rule_event_loop(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++) {
		if (!group->is_in_event_loop || !activity_is_waiting(group->kind) ||
		    group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set set =
			activity_set_of_group(ctx->analysis, index);

		/* A dump catches a loop in its own reads and writes, which never block. */
		const struct stack_state *stack_state = activity_set_heaviest(&set);
		bool is_own_io =
			stack_state->is_from_dump && group->kind == ACTIVITY_NETWORK &&
			stack_nearest(ctx->classifier, stack_state->stack, ORIGIN_LIBRARY) !=
				stack_nearest(ctx->classifier, stack_state->stack,
					      ORIGIN_UNKNOWN_LIBRARY) &&
			!(stack_state->info.inner_roles & (ROLE_REMOTE | ROLE_DATABASE));
		if (is_own_io || !blocks_its_loop(ctx, group, &set))
			continue;
		struct finding *finding = inquiry_report(
			ctx, "event-loop-blocked", SEVERITY_WARNING, "An event loop is blocked",
			"Every connection of that loop waits meanwhile: move the call to a worker "
			"pool.");
		describe(ctx, finding, &set);
		give_evidence(ctx, finding, "%s: %s", wording_of(&stack_state->info)->plain,
			      say_who(ctx, &set));
		inquiry_weigh(ctx, finding, activity_set_explain(&set));
	}
}

/*
 * A loop that waits for work can look like any other wait, however deep it is; and reading the next
 * request can look like reading an answer.
 */
static bool could_be_idle(const struct activity_group *group, const struct activity_set *set)
{
	const struct stack_info *info = &activity_set_heaviest(set)->info;
	bool is_call = group->kind == ACTIVITY_NETWORK;
	if (set->in_requests > set->threads / 2 || group->inclusive_threads >= group->threads + 1)
		return false;
	if (set->mid_task > set->threads / 2)
		return !is_call && group->kind != ACTIVITY_PUT &&
		       group->inclusive_threads < BACKGROUND_SLEEPERS;
	if (is_call && info->inner_roles & ROLE_DATABASE)
		return false;
	if (set->threads < BACKGROUND_CROWD)
		return true;
	if (is_call)
		return !(info->inner_roles & ROLE_REMOTE) &&
		       !stack_method_info(&set->analysis->classifier, info->site)->is_client;
	bool gets_somewhere = set->waits && set->stuck <= set->threads / 2;
	return (group->kind != ACTIVITY_SLEEP && group->kind != ACTIVITY_FUTURE) ||
	       (!gets_somewhere && info->context != CONTEXT_TASK);
}

/* One dump cannot tell a slow call from a frequent one, but it can show a pool used up. */
static bool fills_its_pool(const struct activity_set *set)
{
	const struct thread_pool *pool = activity_set_pool(set);
	return pool && pool->size >= BACKGROUND_CROWD && set->threads >= pool->size * FILLED_SHARE;
}

static bool is_slow(const struct rule_context *ctx, const struct activity_group *group,
		    const struct activity_set *set)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (could_be_idle(group, set))
		return false;
	if (!analysis->is_timed && analysis->dumps <= 1)
		return (!analysis->dumps || fills_its_pool(set)) &&
		       rule_is_significant(ctx, group->inclusive_threads, set->samples);
	if (!set->waits && set->slow < set->threads * MOSTLY)
		return false;
	if (set->in_requests > set->threads / 2 && set->slow >= LONE_THREADS &&
	    set->longest_ns >= LONE_WAIT_NS && set->slow >= analysis->working / 2)
		return true;
	return rule_is_significant(ctx, group->inclusive_threads * set->slow / set->threads,
				   set->samples);
}

static void report_slow(struct rule_context *ctx, const struct activity_set *set,
			const struct activity_set *runners)
{
	const struct stack_state *stack_state = activity_set_heaviest(set),
				 *runner = activity_set_heaviest(runners);
	const struct wording *wording = wording_of(&stack_state->info);
	struct finding *finding = inquiry_report(
		ctx, wording->kind, SEVERITY_WARNING,
		say(ctx, "%s in %s", wording->title, say_sites(ctx, set)), wording->next);
	name_cause(ctx, finding, runner->info.site);
	describe(ctx, finding, set);
	if (runner->info.site) {
		give_evidence(ctx, finding, "The work is done by %s, mostly at %s",
			      say_who(ctx, runners),
			      say_trail(ctx, runner->stack, runner->info.site));
		finding->next = "Make that work shorter, or stop waiting for it.";
	}
	mention_saturation(ctx, finding, set);
	double threads = activity_set_explain(set);
	if (threads >= set->threads + 1)
		give_evidence(ctx, finding, "Waiting for those in turn: %s",
			      say_threads(ctx, threads - set->threads));
	inquiry_weigh(ctx, finding, threads + activity_set_explain(runners));
}

static void find_slow_waits(struct rule_context *ctx, bool for_results)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++) {
		if (!wordings[group->kind].kind ||
		    (group->kind == ACTIVITY_FUTURE) != for_results || group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set set =
			activity_set_of_group(ctx->analysis, index);
		AUTO_ACTIVITY_SET struct activity_set runners =
			activity_set_of_blockers(ctx->analysis, index);
		if (is_slow(ctx, group, &set))
			report_slow(ctx, &set, &runners);
	}
}

void rule_slow_wait(struct rule_context *ctx)
{
	find_slow_waits(ctx, false);
}

void rule_slow_result(struct rule_context *ctx)
{
	find_slow_waits(ctx, true);
}

/* Before JDK 24 only the lock profile says where a virtual thread waits for a monitor. */
static void describe_blocked(struct rule_context *ctx, struct finding *finding)
{
	const struct thread_analysis *analysis = ctx->analysis;
	double duration_ns = (double)MAX(view_duration_ns(analysis->view, PROFILE_LOCK), 1);
	struct site_profile blocked = site_profile_of(ctx->classifier);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(analysis, i)); i++)
		if (sample->profile == PROFILE_LOCK && sample->state == STATE_BLOCKED &&
		    stack_is_virtual(ctx->classifier, sample->stack))
			site_profile_add(&blocked, sample->stack, 0,
					 (double)sample->weight / duration_ns, sample->count);
	struct site_total total = site_profile_total(&blocked, NULL, 0);
	if (total.heaviest) {
		give_evidence(ctx, finding, "%s waiting for a monitor in %s",
			      say_threads(ctx, total.site_weight),
			      say_place(ctx, total.heaviest->info.site));
		name_causes(ctx, finding, total.heaviest->info.site);
	}
	site_profile_deinit(&blocked);
}

/* A virtual thread is pinned in or under native code, and in synchronized before JDK 24. */
void rule_pinning(struct rule_context *ctx)
{
	struct thread_analysis *analysis = ctx->analysis;
	AUTO_ACTIVITY_SET struct activity_set carriers = activity_set_of(analysis);
	AUTO_ACTIVITY_SET struct activity_set pinned = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		bool is_carrier = info->kind == ACTIVITY_PINNED;
		if (is_carrier)
			activity_set_add(&carriers, activity);
		if ((is_carrier ||
		     (info->inner_roles & ROLE_PINNED && activity_is_waiting(info->kind))) &&
		    stack_method_info(ctx->classifier, info->site)->code_origin >= ORIGIN_LIBRARY)
			activity_set_add(&pinned, activity);
	}
	const struct activity_set *measure = carriers.samples ? &carriers : &pinned;
	double cores =
		analysis->metrics.available_cores > 0 ? analysis->metrics.available_cores : 2;
	bool is_in_doubt =
		carriers.samples && !carriers.waits && carriers.slow < carriers.threads * MOSTLY;
	if (is_in_doubt || measure->threads < cores * PINNED_SHARE ||
	    !rule_is_significant(ctx, analysis->working, measure->samples))
		return;
	ctx->check->has_found = true;
	if (activity_set_is_explained(&carriers) || activity_set_is_explained(&pinned))
		return;
	struct finding *finding = inquiry_report(
		ctx, "virtual-thread-pinning", SEVERITY_WARNING,
		"Virtual threads are pinned to their carriers",
		"No other can run there meanwhile: move native calls that block to platform "
		"threads; before JDK 24, use a ReentrantLock in place of synchronized.");
	give_evidence(ctx, finding, "Carriers that wait along with their virtual thread: %s; %s",
		      say_threads(ctx, measure->threads), say_waits(ctx, measure));
	if (pinned.samples)
		describe(ctx, finding, &pinned);
	else
		describe_blocked(ctx, finding);
	inquiry_weigh(ctx, finding,
		      activity_set_explain(&carriers) + activity_set_explain(&pinned));
}

/* With nothing wrong, it is still worth knowing where the time goes. */
void rule_observations(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct activity_group *group;
	for (uint32_t rank = 0, index, shown = 0;
	     shown < OBSERVATIONS_MAX && (group = inquiry_group(ctx, rank, &index)); rank++) {
		if (group->threads < analysis->working * OBSERVED_SHARE ||
		    group_is_explained(group))
			continue;
		AUTO_ACTIVITY_SET struct activity_set set =
			activity_set_of_group(ctx->analysis, index);
		const struct stack_state *stack_state = activity_set_heaviest(&set);
		if (set.samples < OBSERVED_SAMPLES && !stack_state->is_from_dump)
			continue;
		struct finding *finding =
			inquiry_report(ctx, "observation", SEVERITY_NOTE,
				       say(ctx, "%s in %s", wording_of(&stack_state->info)->plain,
					   say_sites(ctx, &set)),
				       "");
		describe(ctx, finding, &set);
		inquiry_weigh(ctx, finding, set.threads);
		shown++;
	}
}
