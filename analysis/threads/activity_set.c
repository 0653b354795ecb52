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
	return table_of(sizeof(struct share), sizeof(uint32_t), STUDY_MAX_ROWS);
}

static double add_share(struct table *shares, uint32_t index, double threads)
{
	struct share *share = table_row(shares, table_intern(shares, &(struct share){index, 0}));
	return share ? share->threads += threads : 0;
}

struct party party_of(struct study *study)
{
	return (struct party){.study = study,
			      .members = table_of(sizeof(struct activity *), 0, STUDY_MAX_ROWS),
			      .people = table_of_shares(),
			      .sights = table_of_shares()};
}

void party_deinit(struct party *party)
{
	table_deinit(&party->members);
	table_deinit(&party->people);
	table_deinit(&party->sights);
}

/* Dumps do not time a wait. But each one that ends leads to some work, so little work means few. */
static bool seems_slow(const struct study *study, const struct person *person)
{
	if (person->is_virtual && study->is_timed && study->java_cores >= 0)
		return study->java_cores < study->working * SLOW_JVM_CORES_PER_THREAD;
	if (person->dumps < 2 || person->first_cpu_ns < 0)
		return study_is_still(person);
	double cpu_ns = (double)person->last_cpu_ns - (double)person->first_cpu_ns;
	return cpu_ns < (double)MAX(study->duration_ns, UNSTAMPED_NS) * MIN(person->working, 1) *
				SLOW_CORES_PER_THREAD;
}

static bool is_slow(const struct study *study, const struct activity *activity)
{
	if (!activity->waits)
		return seems_slow(study, study_person(study, activity->person));
	return activity->waited_ns >= (double)activity->waits * SLOW_NS &&
	       (!study->is_timed ||
		(double)activity->samples >= (double)activity->waits * SLOW_SAMPLES);
}

static bool is_still(const struct study *study, const struct activity *activity)
{
	if (study->is_timed && activity->waits)
		return (double)activity->longest_ns >= (double)study->duration_ns * 0.9;
	return study_is_still(study_person(study, activity->person));
}

static bool is_surely_mid_task(const struct study *study, const struct activity *activity)
{
	const struct stance *stance = study_stance(study, activity);
	return stance->setting >= SETTING_REQUEST || activity->is_needed ||
	       stance->doing == DOING_PUT ||
	       study_has_other_rest(study, study_person(study, activity->person), stance) ||
	       study_pool(study, activity->person)->backlog_share > 0.5;
}

void party_add(struct party *party, struct activity *activity)
{
	const struct stance *stance = study_stance(party->study, activity);
	if (table_append(&party->members, &activity) == TABLE_NONE)
		return;
	add_share(&party->people, activity->person, activity->threads);
	add_share(&party->sights, activity->sight, activity->threads);
	party->threads += activity->threads;
	party->by_doing[stance->doing] += activity->threads;
	party->in_requests += stance->setting >= SETTING_REQUEST ? activity->threads : 0;
	party->mid_task += is_surely_mid_task(party->study, activity) ? activity->threads : 0;
	party->samples += activity->samples;
	if (!doing_is_waiting(stance->doing))
		return;
	party->waiting += activity->threads;
	party->slow += is_slow(party->study, activity) ? activity->threads : 0;
	party->still += is_still(party->study, activity) ? activity->threads : 0;
	party->waits += activity->waits;
	party->waited_ns += activity->waited_ns;
	party->longest_ns = MAX(party->longest_ns, activity->longest_ns);
}

struct party party_of_group(struct study *study, uint32_t group)
{
	struct party party = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++)
		if (activity->group == group && !activity->is_explained)
			party_add(&party, activity);
	return party;
}

struct party party_of_holders(struct study *study, uint32_t group)
{
	struct party party = party_of(study);
	struct activity *hold;
	for (uint32_t i = 0; (hold = table_row(&study->holds, i)); i++)
		if (hold->group != group &&
		    ((const struct activity *)table_row(&study->activities, hold->waiter))->group ==
			    group)
			party_add(&party, hold);
	return party;
}

const struct sight *party_typical(const struct party *party)
{
	static const struct sight none;
	const struct study *study = party->study;
	AUTO_TABLE struct table sites = table_of_shares();
	const struct share *share;
	for (uint32_t i = 0; (share = table_row(&party->sights, i)); i++) {
		const struct sight *sight = table_row(&study->sights, share->index);
		if (sight->stance.site) /* a stack that was not read is the last resort */
			add_share(&sites, cast_method(&study->cast, sight->stance.site),
				  share->threads);
	}
	const struct sight *best = &none;
	double best_site = -1, best_sight = -1;
	for (uint32_t i = 0; (share = table_row(&party->sights, i)); i++) {
		const struct sight *sight = table_row(&study->sights, share->index);
		double site = add_share(&sites, cast_method(&study->cast, sight->stance.site), 0);
		if (site > best_site || (site == best_site && share->threads > best_sight)) {
			best = sight;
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

struct spread party_spread(const struct party *party)
{
	const struct study *study = party->study;
	AUTO_TABLE struct table sites = table_of_shares();
	const struct share *share;
	for (uint32_t i = 0; (share = table_row(&party->sights, i)); i++) {
		const struct sight *sight = table_row(&study->sights, share->index);
		add_share(&sites, cast_method(&study->cast, sight->stance.site), share->threads);
	}
	if (sites.count)
		qsort_r(sites.rows, sites.count, sizeof *share, by_weight,
			(void *)&study->cast.methods);

	struct spread spread = {0};
	for (; (share = table_row(&sites, spread.count)) &&
	       share->threads >= party->threads * NOTABLE_SITE_SHARE;
	     spread.count++)
		if (spread.count < COUNT_OF(spread.heaviest))
			spread.heaviest[spread.count] = share->index;
	return spread;
}

uint32_t party_chief(const struct party *party, double *share)
{
	const struct share *best = table_row(&party->people, 0), *other;
	for (uint32_t i = 1; (other = table_row(&party->people, i)); i++)
		best = other->threads > best->threads ? other : best;
	*share = best && party->threads > 0 ? best->threads / party->threads : 0;
	return best ? best->index : 0;
}

const struct pool *party_pool(const struct party *party)
{
	return party->people.count ? study_pool(party->study, party_chief(party, &(double){0}))
				   : NULL;
}

double party_explain(const struct party *party)
{
	struct study *study = party->study;
	struct place {
		uint32_t person, group;
	};
	AUTO_TABLE struct table places =
		table_of(sizeof(struct place), sizeof(struct place), STUDY_MAX_ROWS);
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&party->members, i)); i++)
		table_intern(&places, &(struct place){(*member)->person, (*member)->group});

	double threads = 0;
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&study->activities, i)); i++) {
		struct group *group = table_row(&study->groups, row->group);
		if (!group || row->is_explained ||
		    table_find(&places, &(struct place){row->person, row->group}) == TABLE_NONE)
			continue;
		row->is_explained = true;
		group->explained += row->threads;
		threads += row->threads;
	}
	return threads + burdens_explain_dependents(study);
}

bool party_is_explained(const struct party *party)
{
	double explained = 0;
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&party->members, i)); i++)
		explained += (*member)->is_explained ? (*member)->threads : 0;
	return explained > party->threads / 2;
}
