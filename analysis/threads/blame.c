#include "analysis/threads/blame.h"

#include <string.h>
#include <sys/param.h>

#define CHAIN_MAX_LINKS 8
#define GUESSED_GROUPS_MAX 16

static uint32_t waiting_group(const struct study *study, const struct activity *hold)
{
	return ((const struct activity *)table_row(&study->activities, hold->waiter))->group;
}

/* Whether the activity could be the task whose result is awaited at that site. */
static bool could_be_its_task(const struct study *study, const struct activity *other,
			      const struct activity *wait)
{
	const struct sight *sight = study_sight(study, other);
	const struct traits *site = cast_traits(&study->cast, study_stance(study, wait)->site);
	return other->group != TABLE_NONE && other->group != wait->group &&
	       sight->stance.setting == SETTING_TASK && site->maker >= MAKER_STRANGER &&
	       study_pool(study, other->person) != study_pool(study, wait->person) &&
	       cast_nearest_in(&study->cast, sight->stack, site->class);
}

/* A task that is queued, or that completes a CompletableFuture, has no runner on record. */
static void guess_runners(struct study *study, uint32_t waiter)
{
	const struct activity *wait = table_row(&study->activities, waiter), *other;
	const struct group *group = table_row(&study->groups, wait->group);
	double all = 0;
	for (uint32_t i = 0; (other = table_row(&study->activities, i)); i++)
		all += could_be_its_task(study, other, wait) ? other->threads : 0;
	for (uint32_t i = 0; all > 0 && (other = table_row(&study->activities, i)); i++) {
		struct activity hold = *other;
		hold.waiter = waiter;
		hold.threads *= group->threads / all;
		if (could_be_its_task(study, other, wait))
			table_intern(&study->holds, &hold);
	}
}

static void guess_holds(struct study *study)
{
	AUTO_TABLE struct table done = table_of(sizeof(uint32_t), sizeof(uint32_t), STUDY_MAX_ROWS);
	const struct activity *row;
	for (uint32_t i = 0; (row = table_row(&study->holds, i)); i++)
		table_intern(&done, &(uint32_t){waiting_group(study, row)});
	uint32_t most = done.count + GUESSED_GROUPS_MAX;
	for (uint32_t i = 0; done.count < most && (row = table_row(&study->activities, i)); i++) {
		const struct group *group = table_row(&study->groups, row->group);
		uint32_t known = done.count;
		if (group && group->doing == DOING_FUTURE &&
		    group->threads >= study->working / 20 &&
		    table_intern(&done, &row->group) == known)
			guess_runners(study, i);
	}
}

/* By group, the sum of the holds that kept it waiting; NULL for lack of memory. */
static double *sum_holds(const struct study *study, bool only_explained)
{
	double *sums = calloc((size_t)study->groups.count + 1, sizeof *sums);
	const struct activity *hold;
	for (uint32_t i = 0; sums && (hold = table_row(&study->holds, i)); i++) {
		const struct group *holder = table_row(&study->groups, hold->group);
		uint32_t waiting = waiting_group(study, hold);
		if (waiting != TABLE_NONE && waiting != hold->group &&
		    (!only_explained || (holder && group_is_explained(holder))))
			sums[waiting] += hold->threads;
	}
	return sums;
}

/* Each group's weight is passed along its holds, link by link. */
static int pass_weights_on(struct study *study, struct error *err)
{
	uint32_t count = study->groups.count;
	struct group *groups = study->groups.rows;
	AUTO_FREE double *held = sum_holds(study, false);
	AUTO_FREE double *before = calloc((size_t)count + 1, sizeof *before);
	if (!held || !before)
		return error_no_memory(err);
	for (int link = 0; link < CHAIN_MAX_LINKS; link++) {
		for (uint32_t g = 0; g < count; g++) {
			before[g] = groups[g].burden;
			groups[g].burden = groups[g].threads;
		}
		const struct activity *hold;
		for (uint32_t i = 0; (hold = table_row(&study->holds, i)); i++) {
			uint32_t waiting = waiting_group(study, hold);
			if (waiting < count && hold->group < count && waiting != hold->group &&
			    held[waiting] > 0)
				groups[hold->group].burden +=
					before[waiting] * hold->threads / held[waiting];
		}
	}
	for (uint32_t g = 0; g < count; g++)
		groups[g].burden = MIN(groups[g].burden, study->working);
	return 0;
}

static int by_burden(const void *left, const void *right, void *context)
{
	const struct study *study = context;
	const struct group *a = table_row(&study->groups, *(const uint32_t *)left);
	const struct group *b = table_row(&study->groups, *(const uint32_t *)right);
	if (a->burden != b->burden)
		return a->burden > b->burden ? -1 : 1;
	int order = strcmp(methods_get(&study->cast.methods, a->site)->name,
			   methods_get(&study->cast.methods, b->site)->name);
	return order ? order : a->doing - b->doing;
}

static int rank_groups(struct study *study, struct error *err)
{
	study->ranked_groups =
		calloc((size_t)study->groups.count + 1, sizeof *study->ranked_groups);
	if (!study->ranked_groups)
		return error_no_memory(err);
	for (uint32_t g = 0; g < study->groups.count; g++)
		study->ranked_groups[g] = g;
	qsort_r(study->ranked_groups, study->groups.count, sizeof(uint32_t), by_burden, study);
	return 0;
}

int burdens_weigh(struct study *study, struct error *err)
{
	guess_holds(study);
	return pass_weights_on(study, err) < 0 ? -1 : rank_groups(study, err);
}

double burdens_explain_dependents(struct study *study)
{
	AUTO_FREE double *held = sum_holds(study, false);
	double threads = 0;
	bool has_more = held != NULL;
	for (int link = 0; has_more && link < CHAIN_MAX_LINKS; link++) {
		AUTO_FREE double *explained = sum_holds(study, true);
		struct activity *row;
		has_more = false;
		for (uint32_t i = 0; explained && (row = table_row(&study->activities, i)); i++) {
			if (row->is_explained || row->group == TABLE_NONE ||
			    explained[row->group] <= held[row->group] / 2)
				continue;
			row->is_explained = has_more = true;
			((struct group *)table_row(&study->groups, row->group))->explained +=
				row->threads;
			threads += row->threads;
		}
	}
	return threads;
}
