#include "analysis/threads/activity_set.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/threads/blame.h"
#include "core/clock.h"

/* A wait that is over between two samples seems as long as the gap between them. */
#define SLOW_NS (100 * NS_PER_MS)
#define SLOW_SAMPLES 1.8
#define SLOW_CORES_PER_THREAD 0.003
#define SLOW_JVM_CORES_PER_THREAD 0.008 /* with what the server does for it */
#define UNSTAMPED_NS (500 * NS_PER_MS)	/* dumps with no times between them */
#define NOTABLE_SITE_SHARE 0.04

struct share {
	uint32_t index;
	double threads;
};

static struct table table_of_shares(void)
{
	return table_of(sizeof(struct share), sizeof(uint32_t), ANALYSIS_MAX_ROWS);
}

static double add_share(struct table *shares, uint32_t index, double threads)
{
	struct share *share = table_row(shares, table_intern(shares, &(struct share){index, 0}));
	return share ? share->threads += threads : 0;
}

struct activity_set activity_set_of(struct thread_analysis *analysis)
{
	return (struct activity_set){
		.analysis = analysis,
		.members = table_of(sizeof(struct activity *), 0, ANALYSIS_MAX_ROWS),
		.thread_infos = table_of_shares(),
		.stack_states = table_of_shares()};
}

void activity_set_deinit(struct activity_set *set)
{
	table_deinit(&set->members);
	table_deinit(&set->thread_infos);
	table_deinit(&set->stack_states);
}

/* Dumps do not time a wait. But each one that ends leads to some work, so little work means few. */
static bool seems_slow(const struct thread_analysis *analysis,
		       const struct thread_info *thread_info)
{
	if (thread_info->is_virtual && analysis->is_timed && analysis->java_cores >= 0)
		return analysis->java_cores < analysis->working * SLOW_JVM_CORES_PER_THREAD;
	if (thread_info->dumps < 2 || thread_info->first_cpu_ns < 0)
		return thread_is_stuck(thread_info);
	double cpu_ns = (double)thread_info->last_cpu_ns - (double)thread_info->first_cpu_ns;
	return cpu_ns < (double)MAX(analysis->duration_ns, UNSTAMPED_NS) *
				MIN(thread_info->working, 1) * SLOW_CORES_PER_THREAD;
}

static bool is_slow(const struct thread_analysis *analysis, const struct activity *activity)
{
	if (!activity->waits)
		return seems_slow(analysis, analysis_thread(analysis, activity->thread_index));
	return activity->waited_ns >= (double)activity->waits * SLOW_NS &&
	       (!analysis->is_timed ||
		(double)activity->samples >= (double)activity->waits * SLOW_SAMPLES);
}

static bool is_still(const struct thread_analysis *analysis, const struct activity *activity)
{
	if (analysis->is_timed && activity->waits)
		return (double)activity->longest_ns >= (double)analysis->duration_ns * 0.9;
	return thread_is_stuck(analysis_thread(analysis, activity->thread_index));
}

static bool is_surely_mid_task(const struct thread_analysis *analysis,
			       const struct activity *activity)
{
	const struct stack_info *info = activity_info(analysis, activity);
	return info->context >= CONTEXT_REQUEST || activity->is_needed ||
	       info->kind == ACTIVITY_PUT ||
	       thread_is_idle_elsewhere(analysis, analysis_thread(analysis, activity->thread_index),
					info) ||
	       analysis_thread_pool(analysis, activity->thread_index)->backlog_share > 0.5;
}

void activity_set_add(struct activity_set *set, struct activity *activity)
{
	const struct stack_info *info = activity_info(set->analysis, activity);
	if (table_append(&set->members, &activity) == TABLE_NONE)
		return;
	add_share(&set->thread_infos, activity->thread_index, activity->threads);
	add_share(&set->stack_states, activity->stack_state, activity->threads);
	set->threads += activity->threads;
	set->by_kind[info->kind] += activity->threads;
	set->in_requests += info->context >= CONTEXT_REQUEST ? activity->threads : 0;
	set->mid_task += is_surely_mid_task(set->analysis, activity) ? activity->threads : 0;
	set->samples += activity->samples;
	if (!activity_is_waiting(info->kind))
		return;
	set->waiting += activity->threads;
	set->slow += is_slow(set->analysis, activity) ? activity->threads : 0;
	set->stuck += is_still(set->analysis, activity) ? activity->threads : 0;
	set->waits += activity->waits;
	set->waited_ns += activity->waited_ns;
	set->longest_ns = MAX(set->longest_ns, activity->longest_ns);
}

struct activity_set activity_set_of_group(struct thread_analysis *analysis, uint32_t group)
{
	struct activity_set set = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		if (activity->group == group && !activity->is_explained)
			activity_set_add(&set, activity);
	return set;
}

struct activity_set activity_set_of_blockers(struct thread_analysis *analysis, uint32_t group)
{
	struct activity_set set = activity_set_of(analysis);
	struct activity *edge;
	for (uint32_t i = 0; (edge = table_row(&analysis->blocker_edges, i)); i++)
		if (edge->group != group &&
		    ((const struct activity *)table_row(&analysis->activities, edge->waiter))
				    ->group == group)
			activity_set_add(&set, edge);
	return set;
}

const struct stack_state *activity_set_heaviest(const struct activity_set *set)
{
	static const struct stack_state none;
	const struct thread_analysis *analysis = set->analysis;
	AUTO_TABLE struct table sites = table_of_shares();
	const struct share *share;
	for (uint32_t i = 0; (share = table_row(&set->stack_states, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, share->index);
		if (stack_state->info.site) /* a stack that was not read is the last resort */
			add_share(&sites,
				  stack_method(&analysis->classifier, stack_state->info.site),
				  share->threads);
	}
	const struct stack_state *best = &none;
	double best_site = -1, best_sight = -1;
	for (uint32_t i = 0; (share = table_row(&set->stack_states, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, share->index);
		double site = add_share(
			&sites, stack_method(&analysis->classifier, stack_state->info.site), 0);
		if (site > best_site || (site == best_site && share->threads > best_sight)) {
			best = stack_state;
			best_site = site;
			best_sight = share->threads;
		}
	}
	return best;
}

static int by_weight(const void *left, const void *right, void *methods)
{
	const struct share *a = left, *b = right;
	if (a->threads != b->threads)
		return a->threads > b->threads ? -1 : 1;
	return strcmp(methods_get(methods, a->index)->name, methods_get(methods, b->index)->name);
}

struct site_list activity_set_sites(const struct activity_set *set)
{
	const struct thread_analysis *analysis = set->analysis;
	AUTO_TABLE struct table sites = table_of_shares();
	const struct share *share;
	for (uint32_t i = 0; (share = table_row(&set->stack_states, i)); i++) {
		const struct stack_state *stack_state =
			table_row(&analysis->stack_states, share->index);
		add_share(&sites, stack_method(&analysis->classifier, stack_state->info.site),
			  share->threads);
	}
	if (sites.count)
		qsort_r(sites.rows, sites.count, sizeof *share, by_weight,
			(void *)&analysis->classifier.methods);

	struct site_list site_list = {0};
	for (; (share = table_row(&sites, site_list.count)) &&
	       share->threads >= set->threads * NOTABLE_SITE_SHARE;
	     site_list.count++)
		if (site_list.count < COUNT_OF(site_list.heaviest))
			site_list.heaviest[site_list.count] = share->index;
	return site_list;
}

uint32_t activity_set_top_thread(const struct activity_set *set, double *share)
{
	const struct share *best = table_row(&set->thread_infos, 0), *other;
	for (uint32_t i = 1; (other = table_row(&set->thread_infos, i)); i++)
		best = other->threads > best->threads ? other : best;
	*share = best && set->threads > 0 ? best->threads / set->threads : 0;
	return best ? best->index : 0;
}

const struct thread_pool *activity_set_pool(const struct activity_set *set)
{
	return set->thread_infos.count
		       ? analysis_thread_pool(set->analysis,
					      activity_set_top_thread(set, &(double){0}))
		       : NULL;
}

double activity_set_explain(const struct activity_set *set)
{
	struct thread_analysis *analysis = set->analysis;
	struct place {
		uint32_t thread_index, group;
	};
	AUTO_TABLE struct table places =
		table_of(sizeof(struct place), sizeof(struct place), ANALYSIS_MAX_ROWS);
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&set->members, i)); i++)
		table_intern(&places, &(struct place){(*member)->thread_index, (*member)->group});

	double threads = 0;
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&analysis->activities, i)); i++) {
		struct activity_group *group = table_row(&analysis->groups, row->group);
		if (!group || row->is_explained ||
		    table_find(&places, &(struct place){row->thread_index, row->group}) ==
			    TABLE_NONE)
			continue;
		row->is_explained = true;
		group->explained += row->threads;
		threads += row->threads;
	}
	return threads + blame_explain_waiters(analysis);
}

bool activity_set_is_explained(const struct activity_set *set)
{
	double explained = 0;
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&set->members, i)); i++)
		explained += (*member)->is_explained ? (*member)->threads : 0;
	return explained > set->threads / 2;
}
