#include "analysis/threads/activity_set.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/threads/blame.h"

struct weight {
	uint32_t index;
	double threads;
};

static struct table table_of_weights(void)
{
	return table_of(sizeof(struct weight), sizeof(uint32_t), ANALYSIS_MAX_ROWS);
}

static double add_weight(struct table *weights, uint32_t index, double threads)
{
	struct weight *row = table_row(weights, table_intern(weights, &(struct weight){index, 0}));
	return row ? row->threads += threads : 0;
}

struct activity_set activity_set_of(const struct thread_analysis *analysis)
{
	return (struct activity_set){
		.analysis = analysis,
		.members = table_of(sizeof(struct activity *), 0, ANALYSIS_MAX_ROWS),
		.by_thread = table_of_weights(),
		.by_stack = table_of_weights()};
}

void activity_set_deinit(struct activity_set *set)
{
	table_deinit(&set->members);
	table_deinit(&set->by_thread);
	table_deinit(&set->by_stack);
}

/* Thread dumps do not time waits. Work follows each wait, so little CPU time means long waits. */
static bool seems_slow(const struct thread_analysis *analysis,
		       const struct thread_info *thread_info)
{
	if (thread_info->is_virtual && analysis->is_timed && analysis->java_cores >= 0)
		return analysis->java_cores < analysis->working * SLOW_JVM_CORES_PER_THREAD;
	if (thread_info->dumps < 2 || thread_info->first_cpu_ns < 0)
		return thread_is_stuck(thread_info);
	double cpu_ns = (double)thread_info->last_cpu_ns - (double)thread_info->first_cpu_ns;
	return cpu_ns < (double)MAX(analysis->duration_ns, MIN_DUMP_SERIES_NS) *
				MIN(thread_info->working, 1) * SLOW_CORES_PER_THREAD;
}

/* Time without a core is not the fault of what the thread waits for. */
static bool have_slow_mean(const struct wait_times *waits, uint64_t count)
{
	return waits->total_ns - waits->ready_ns >= (double)count * SLOW_WAIT_NS;
}

static bool is_slow_by_count(const struct thread_analysis *analysis,
			     const struct activity *activity)
{
	const struct wait_site *site = table_row(&analysis->wait_sites, activity->wait_site);
	const struct wait_times *waits = site && activity->waits.count < MEAN_WAIT_MIN_COUNT
						 ? &site->waits
						 : &activity->waits;
	return !wait_times_are_bound(waits) && have_slow_mean(waits, waits->count);
}

/* Most of its time is in waits that several samples saw, however many short ones lie between. */
static bool is_slow_by_samples(const struct thread_analysis *analysis,
			       const struct activity *activity)
{
	return have_slow_mean(&activity->waits, activity->seen_waits) &&
	       (!analysis->is_timed ||
		(double)activity->samples >= (double)activity->seen_waits * SLOW_WAIT_SAMPLES);
}

static bool is_slow(const struct thread_analysis *analysis, const struct activity *activity)
{
	if (!activity->waits.count)
		return seems_slow(analysis, analysis_thread(analysis, activity->thread_index));
	return is_slow_by_samples(analysis, activity) ||
	       (activity->is_counted && is_slow_by_count(analysis, activity));
}

static bool is_stuck(const struct thread_analysis *analysis, const struct activity *activity)
{
	if (analysis->is_timed && activity->waits.count)
		return activity_lasts_throughout(analysis, activity);
	return thread_is_stuck(analysis_thread(analysis, activity->thread_index));
}

static bool is_surely_mid_task(const struct thread_analysis *analysis,
			       const struct activity *activity)
{
	const struct stack_info *info = activity_info(analysis, activity);
	return info->context >= CONTEXT_REQUEST || activity->is_waited_for ||
	       info->kind == ACTIVITY_PUT ||
	       thread_is_idle_elsewhere(analysis, analysis_thread(analysis, activity->thread_index),
					info) ||
	       analysis_thread_pool(analysis, activity->thread_index)->backlog_share >
		       WORKING_BACKLOG_SHARE;
}

void activity_set_add(struct activity_set *set, const struct activity *activity)
{
	const struct stack_info *info = activity_info(set->analysis, activity);
	if (table_append(&set->members, &activity) == TABLE_NONE)
		return;
	add_weight(&set->by_thread, activity->thread_index, activity->threads);
	add_weight(&set->by_stack, activity->stack_state, activity->threads);
	set->threads += activity->threads;
	set->by_kind[info->kind] += activity->threads;
	set->in_requests += info->context >= CONTEXT_REQUEST ? activity->threads : 0;
	set->mid_task += is_surely_mid_task(set->analysis, activity) ? activity->threads : 0;
	set->samples += activity->samples;
	if (!activity_is_waiting(info->kind))
		return;
	set->waiting += activity->threads;
	set->slow += is_slow(set->analysis, activity) ? activity->threads : 0;
	set->stuck += is_stuck(set->analysis, activity) ? activity->threads : 0;
	wait_times_add(&set->waits, &activity->waits);
}

const struct activity *activity_set_member(const struct activity_set *set, uint32_t index)
{
	const struct activity *const *member = table_row(&set->members, index);
	return member ? *member : NULL;
}

struct activity_set activity_set_of_group(const struct thread_analysis *analysis, uint32_t group)
{
	struct activity_set set = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		if (activity->group == group)
			activity_set_add(&set, activity);
	return set;
}

struct activity_set activity_set_of_blockers(const struct thread_analysis *analysis, uint32_t group)
{
	struct activity_set set = activity_set_of(analysis);
	const struct activity *edge;
	for (uint32_t i = 0; (edge = table_row(&analysis->blocker_edges, i)); i++)
		if (edge->group != group && blame_waiting_group(analysis, edge) == group)
			activity_set_add(&set, edge);
	return set;
}

const struct stack_state *activity_set_heaviest(const struct activity_set *set)
{
	static const struct stack_state none;
	const struct thread_analysis *analysis = set->analysis;
	AUTO_TABLE struct table sites = table_of_weights();
	const struct weight *row;
	for (uint32_t i = 0; (row = table_row(&set->by_stack, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, row->index);
		if (stack_state->info.site) /* a stack that was not read is the last resort */
			add_weight(&sites,
				   stack_method(&analysis->classifier, stack_state->info.site),
				   row->threads);
	}
	const struct stack_state *best = &none;
	double best_site = -1, best_stack = -1;
	for (uint32_t i = 0; (row = table_row(&set->by_stack, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, row->index);
		double site = add_weight(
			&sites, stack_method(&analysis->classifier, stack_state->info.site), 0);
		if (site > best_site || (site == best_site && row->threads > best_stack)) {
			best = stack_state;
			best_site = site;
			best_stack = row->threads;
		}
	}
	return best;
}

static int by_weight(const void *left, const void *right, void *methods)
{
	const struct weight *a = left, *b = right;
	if (a->threads != b->threads)
		return a->threads > b->threads ? -1 : 1;
	return strcmp(methods_get(methods, a->index)->name, methods_get(methods, b->index)->name);
}

struct site_list activity_set_sites(const struct activity_set *set)
{
	const struct thread_analysis *analysis = set->analysis;
	AUTO_TABLE struct table sites = table_of_weights();
	const struct weight *row;
	for (uint32_t i = 0; (row = table_row(&set->by_stack, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, row->index);
		add_weight(&sites, stack_method(&analysis->classifier, stack_state->info.site),
			   row->threads);
	}
	if (sites.count)
		qsort_r(sites.rows, sites.count, sizeof *row, by_weight,
			(void *)&analysis->classifier.methods);

	struct site_list site_list = {0};
	for (; (row = table_row(&sites, site_list.count)) &&
	       row->threads >= set->threads * LISTED_SITE_SHARE;
	     site_list.count++)
		if (site_list.count < COUNT_OF(site_list.heaviest))
			site_list.heaviest[site_list.count] = row->index;
	return site_list;
}

uint32_t activity_set_top_thread(const struct activity_set *set, double *share)
{
	const struct weight *best = table_row(&set->by_thread, 0), *other;
	for (uint32_t i = 1; (other = table_row(&set->by_thread, i)); i++)
		best = other->threads > best->threads ? other : best;
	*share = best && set->threads > 0 ? best->threads / set->threads : 0;
	return best ? best->index : 0;
}

const struct thread_pool *activity_set_pool(const struct activity_set *set)
{
	return set->by_thread.count
		       ? analysis_thread_pool(set->analysis,
					      activity_set_top_thread(set, &(double){0}))
		       : NULL;
}
