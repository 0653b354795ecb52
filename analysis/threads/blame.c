#include "analysis/threads/blame.h"

#include <string.h>
#include <sys/param.h>

#define GUESSED_GROUPS_MAX 16

uint32_t blame_waiting_group(const struct thread_analysis *analysis, const struct activity *edge)
{
	return ((const struct activity *)table_row(&analysis->activities, edge->waiter))->group;
}

/* Whether the activity could be the task whose result is awaited at that site. */
static bool could_be_its_task(const struct thread_analysis *analysis, const struct activity *other,
			      const struct activity *wait)
{
	const struct stack_state *stack_state = activity_stack(analysis, other);
	const struct method_info *site =
		stack_method_info(&analysis->classifier, activity_info(analysis, wait)->site);
	return other->group != TABLE_NONE && other->group != wait->group &&
	       stack_state->info.context == CONTEXT_TASK &&
	       site->code_origin >= ORIGIN_UNKNOWN_LIBRARY &&
	       analysis_thread_pool(analysis, other->thread_index) !=
		       analysis_thread_pool(analysis, wait->thread_index) &&
	       stack_nearest_in_class(&analysis->classifier, stack_state->stack, site->class);
}

/* Nothing records which thread will run a queued task, or complete a CompletableFuture. */
static void guess_runners(struct thread_analysis *analysis, uint32_t waiter)
{
	const struct activity *wait = table_row(&analysis->activities, waiter), *other;
	const struct activity_group *group = table_row(&analysis->groups, wait->group);
	double all = 0;
	for (uint32_t i = 0; (other = table_row(&analysis->activities, i)); i++)
		all += could_be_its_task(analysis, other, wait) ? other->threads : 0;
	for (uint32_t i = 0; all > 0 && (other = table_row(&analysis->activities, i)); i++) {
		struct activity edge = *other;
		edge.waiter = waiter;
		edge.threads *= group->threads / all;
		if (could_be_its_task(analysis, other, wait))
			table_intern(&analysis->blocker_edges, &edge);
	}
}

static void guess_blocker_edges(struct thread_analysis *analysis)
{
	AUTO_TABLE struct table done =
		table_of(sizeof(uint32_t), sizeof(uint32_t), ANALYSIS_MAX_ROWS);
	const struct activity *row;
	for (uint32_t i = 0; (row = table_row(&analysis->blocker_edges, i)); i++)
		table_intern(&done, &(uint32_t){blame_waiting_group(analysis, row)});
	uint32_t most = done.count + GUESSED_GROUPS_MAX;
	for (uint32_t i = 0; done.count < most && (row = table_row(&analysis->activities, i));
	     i++) {
		const struct activity_group *group = table_row(&analysis->groups, row->group);
		uint32_t known = done.count;
		if (group && group->kind == ACTIVITY_FUTURE &&
		    group->threads >= analysis->working * GUESS_BLOCKERS_MIN_SHARE &&
		    table_intern(&done, &row->group) == known)
			guess_runners(analysis, i);
	}
}

static void sum_blocked_threads(struct thread_analysis *analysis)
{
	const struct activity *edge;
	for (uint32_t i = 0; (edge = table_row(&analysis->blocker_edges, i)); i++) {
		uint32_t waiting = blame_waiting_group(analysis, edge);
		struct activity_group *group = table_row(&analysis->groups, waiting);
		if (group && waiting != edge->group)
			group->blocked_threads += edge->threads;
	}
}

/* Each pass moves the groups' time one link further along the blocker edges. */
static int sum_inclusive_threads(struct thread_analysis *analysis, struct error *err)
{
	uint32_t count = analysis->groups.count;
	struct activity_group *groups = analysis->groups.rows;
	AUTO_FREE double *before = calloc((size_t)count + 1, sizeof *before);
	if (!before)
		return error_no_memory(err);
	for (int link = 0; link < BLAME_MAX_CHAIN_LINKS; link++) {
		for (uint32_t g = 0; g < count; g++) {
			before[g] = groups[g].inclusive_threads;
			groups[g].inclusive_threads = groups[g].threads;
		}
		const struct activity *edge;
		for (uint32_t i = 0; (edge = table_row(&analysis->blocker_edges, i)); i++) {
			uint32_t waiting = blame_waiting_group(analysis, edge);
			if (waiting < count && edge->group < count && waiting != edge->group &&
			    groups[waiting].blocked_threads > 0)
				groups[edge->group].inclusive_threads +=
					before[waiting] * edge->threads /
					groups[waiting].blocked_threads;
		}
	}
	for (uint32_t g = 0; g < count; g++)
		groups[g].inclusive_threads = MIN(groups[g].inclusive_threads, analysis->working);
	return 0;
}

static int by_inclusive_threads(const void *left, const void *right, void *context)
{
	const struct thread_analysis *analysis = context;
	const struct activity_group *a = table_row(&analysis->groups, *(const uint32_t *)left);
	const struct activity_group *b = table_row(&analysis->groups, *(const uint32_t *)right);
	if (a->inclusive_threads != b->inclusive_threads)
		return a->inclusive_threads > b->inclusive_threads ? -1 : 1;
	int order = strcmp(methods_get(&analysis->classifier.methods, a->site)->name,
			   methods_get(&analysis->classifier.methods, b->site)->name);
	return order ? order : a->kind - b->kind;
}

static int rank_groups(struct thread_analysis *analysis, struct error *err)
{
	analysis->ranked_groups =
		calloc((size_t)analysis->groups.count + 1, sizeof *analysis->ranked_groups);
	if (!analysis->ranked_groups)
		return error_no_memory(err);
	for (uint32_t g = 0; g < analysis->groups.count; g++)
		analysis->ranked_groups[g] = g;
	qsort_r(analysis->ranked_groups, analysis->groups.count, sizeof(uint32_t),
		by_inclusive_threads, analysis);
	return 0;
}

int blame_assign(struct thread_analysis *analysis, struct error *err)
{
	guess_blocker_edges(analysis);
	sum_blocked_threads(analysis);
	return sum_inclusive_threads(analysis, err) < 0 ? -1 : rank_groups(analysis, err);
}
