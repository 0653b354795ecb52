#include "analysis/verdict/explained_time.h"

#include <string.h>

#include "analysis/threads/blame.h"

int explained_time_init(struct explained_time *explained, const struct thread_analysis *analysis,
			struct error *err)
{
	size_t groups = (size_t)analysis->groups.count + 1;
	*explained = (struct explained_time){
		.analysis = analysis,
		.is_explained = calloc((size_t)analysis->activities.count + 1, sizeof(bool)),
		.threads = calloc(groups, sizeof(double)),
		.blocked_threads = calloc(groups, sizeof(double)),
	};
	return explained->is_explained && explained->threads && explained->blocked_threads
		       ? 0
		       : error_no_memory(err);
}

void explained_time_deinit(struct explained_time *explained)
{
	free(explained->is_explained);
	free(explained->threads);
	free(explained->blocked_threads);
	*explained = (struct explained_time){0};
}

static bool is_unexplained_work(const struct explained_time *explained, uint32_t index)
{
	const struct activity *activity = table_row(&explained->analysis->activities, index);
	return activity->group != TABLE_NONE && !explained->is_explained[index];
}

static double mark(struct explained_time *explained, uint32_t index)
{
	const struct activity *activity = table_row(&explained->analysis->activities, index);
	explained->is_explained[index] = true;
	explained->threads[activity->group] += activity->threads;
	return activity->threads;
}

static void sum_blocked_threads(struct explained_time *explained)
{
	const struct thread_analysis *analysis = explained->analysis;
	memset(explained->blocked_threads, 0, analysis->groups.count * sizeof(double));
	const struct activity *edge;
	for (uint32_t i = 0; (edge = table_row(&analysis->blocker_edges, i)); i++) {
		const struct activity_group *blocker = table_row(&analysis->groups, edge->group);
		uint32_t waiting = blame_waiting_group(analysis, edge);
		if (waiting != TABLE_NONE && waiting != edge->group && blocker &&
		    explained->threads[edge->group] > blocker->threads / 2)
			explained->blocked_threads[waiting] += edge->threads;
	}
}

static double mark_waiters(struct explained_time *explained)
{
	const struct thread_analysis *analysis = explained->analysis;
	double threads = 0;
	bool has_marked = true;
	for (int link = 0; has_marked && link < BLAME_MAX_CHAIN_LINKS; link++) {
		sum_blocked_threads(explained);
		has_marked = false;
		const struct activity *activity;
		for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
			const struct activity_group *group =
				table_row(&analysis->groups, activity->group);
			if (is_unexplained_work(explained, i) &&
			    explained->blocked_threads[activity->group] >
				    group->blocked_threads / 2) {
				threads += mark(explained, i);
				has_marked = true;
			}
		}
	}
	return threads;
}

double explained_time_add(struct explained_time *explained, const struct candidate *candidate)
{
	if (!candidate->explains.count)
		return 0;
	double threads = 0;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&explained->analysis->activities, i)); i++) {
		struct thread_in_group key = {activity->thread_index, activity->group};
		if (is_unexplained_work(explained, i) &&
		    table_find(&candidate->explains, &key) != TABLE_NONE)
			threads += mark(explained, i);
	}
	return threads + mark_waiters(explained);
}

double explained_time_sum(const struct explained_time *explained,
			  const struct dependency *dependency, bool is_explained)
{
	double threads = 0;
	const uint32_t *index;
	for (uint32_t i = 0; (index = table_row(&dependency->activities, i)); i++) {
		const struct activity *activity =
			table_row(&explained->analysis->activities, *index);
		if (explained->is_explained[*index] == is_explained)
			threads += activity->threads;
	}
	return threads;
}
