#include "core/model/thinning.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/model/merge.h"
#include "core/saturating.h"

/* A group lasts for at most this part of the capture, unless that leaves too many rows. */
#define TIME_PARTS 64

#define WEIGHT_CLASSES 64
#define MAX_GROUPS (1U << 18) /* at a time; the samples of further threads stay */

/* While rows are chosen, `fates` has one of these. Afterwards it has each row's new index. */
enum fate {
	FATE_UNDECIDED,
	FATE_KEPT,
	FATE_REMOVED,
};

/* What the samples of a group have in common. A later level is used only if it is needed. */
enum level {
	SAME_THREAD_AND_TIME,
	SAME_THREAD,
	SAME_STATE,
};

struct group {
	uint32_t thread;
	uint32_t waiter;
	uint16_t profile;
	uint16_t state;

	uint32_t chosen; /* a row; the rest is valid only if `members` is not 0 */
	uint32_t members;
	uint32_t count;
	int64_t weight;
	int64_t span_ns; /* the sum */
	int64_t from_ns;
	double odds; /* the sum of odds_of */
};

/* The rows of one profile that may be thinned, by the highest bit of their weight. */
struct census {
	uint32_t total;
	uint32_t rows[WEIGHT_CLASSES];
	double odds[WEIGHT_CLASSES];
};

/* Rows below `classes` are grouped, and a group is complete at `odds`. */
struct threshold {
	unsigned classes;
	double odds;
};

struct pass {
	struct thinning *thinning;
	struct sample *samples;
	enum level level;
	int64_t end_ns;	    /* of the last sample */
	int64_t longest_ns; /* of a group */
	struct threshold thresholds[PROFILE_COUNT];
	struct table groups;
	uint64_t *random;
	uint32_t removed;
};

bool thinning_init(struct thinning *thinning, struct model *model)
{
	size_t count = model->samples.count;
	*thinning = (struct thinning){
		.model = model,
		.threads = calloc(count + 1, sizeof(uint32_t)),
		.fates = calloc(count + 1, sizeof(uint32_t)),
		.indexes = table_of(sizeof(uint32_t *), 0, TABLE_NONE - 1),
	};
	if (!thinning->threads || !thinning->fates)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		const struct sample *sample = model_sample(model, i);
		thinning->threads[i] = sample->thread;
		/* These are not samples of anything: each row is an event, or a sum already. */
		if (sample->profile == PROFILE_THREADS ||
		    profile_kinds[sample->profile].is_heap_walk)
			thinning->fates[i] = FATE_KEPT;
	}
	return true;
}

void thinning_deinit(struct thinning *thinning)
{
	free(thinning->threads);
	free(thinning->fates);
	table_deinit(&thinning->indexes);
}

void thinning_follow(struct thinning *thinning, uint32_t *index)
{
	if (*index < thinning->model->samples.count)
		table_append(&thinning->indexes, (const void *)&index);
}

void thinning_keep(struct thinning *thinning, uint32_t *index)
{
	thinning_follow(thinning, index);
	if (*index < thinning->model->samples.count)
		thinning->fates[*index] = FATE_KEPT;
}

static double odds_of(const struct sample *sample)
{
	return (double)MAX(sample->weight, 1);
}

static unsigned class_of(const struct sample *sample)
{
	return 63 - (unsigned)__builtin_clzll((uint64_t)MAX(sample->weight, 1));
}

/* The most rows that a profile may keep, so that only the largest profiles are thinned. */
static uint32_t share_out(const struct census *censuses, uint32_t rows)
{
	uint32_t low = 1;
	for (uint32_t high = MAX(rows, 1); low < high;) {
		uint32_t middle = high - (high - low) / 2;
		uint64_t sum = 0;
		for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
			sum += MIN(censuses[kind].total, middle);
		if (sum <= rows)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

/* The lowest threshold that leaves at most `rows`. */
static struct threshold find_threshold(const struct census *census, uint32_t rows)
{
	struct threshold threshold = {0};
	uint32_t heavy = census->total;
	double light_odds = 0;
	while (census->total > rows && threshold.classes < WEIGHT_CLASSES) {
		heavy -= census->rows[threshold.classes];
		light_odds += census->odds[threshold.classes++];
		threshold.odds = heavy < rows ? light_odds / (rows - heavy) : 0;
		if (heavy < rows &&
		    threshold.odds <= 2.0 * (double)(UINT64_C(1) << (threshold.classes - 1)))
			break;
	}
	return threshold;
}

static void plan_pass(struct pass *pass, uint32_t rows)
{
	const struct thinning *thinning = pass->thinning;
	struct census censuses[PROFILE_COUNT] = {0};
	uint32_t kept = 0;
	for (uint32_t i = 0; i < thinning->model->samples.count; i++) {
		const struct sample *sample = &pass->samples[i];
		kept += thinning->fates[i] == FATE_KEPT;
		if (thinning->fates[i] != FATE_UNDECIDED)
			continue;
		struct census *census = &censuses[sample->profile];
		census->total++;
		census->rows[class_of(sample)]++;
		census->odds[class_of(sample)] += odds_of(sample);
		pass->end_ns = MAX(pass->end_ns, saturating_add(sample->time_ns, sample->span_ns));
	}
	pass->longest_ns =
		pass->level == SAME_THREAD_AND_TIME ? pass->end_ns / TIME_PARTS : INT64_MAX;

	/* Many rows that must stay are no reason to leave nothing of the others. */
	uint32_t most = share_out(censuses, rows - MIN(kept, rows / 2));
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		pass->thresholds[kind] = find_threshold(&censuses[kind], most);
}

/* From 0 to below 1, by SplitMix64. */
static double next_random(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15U;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
	return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* Rounds up or down at random, so that the result is right on average. */
static uint32_t scale(uint64_t value, double factor, uint64_t *random)
{
	double scaled = (double)value * factor + next_random(random);
	return scaled < UINT32_MAX ? (uint32_t)scaled : UINT32_MAX;
}

/* A span of a lock is one wait, whose length would be lost when the span grows. */
static void count_as_waits(struct sample *sample)
{
	int64_t count = sample->weight / sample->span_ns;
	sample->waits.count = (uint32_t)MIN(MAX(count, 1), UINT32_MAX);
	sample->waits.longest_ms = (uint32_t)MIN(sample->span_ns / NS_PER_MS, UINT32_MAX);
}

/* The chosen sample now stands for more waits, of the same length as its own. */
static void close_group(struct pass *pass, struct group *group)
{
	if (group->members > 1) {
		struct sample *sample = &pass->samples[group->chosen];
		double factor = group->odds / odds_of(sample);
		if (sample->span_ns > 0) {
			if (sample->profile != PROFILE_WALL && !sample->waits.count)
				count_as_waits(sample);
			sample->time_ns = group->from_ns;
			sample->span_ns =
				MIN(group->span_ns,
				    saturating_add(pass->end_ns, -MAX(group->from_ns, -INT64_MAX)));
			if (sample->profile == PROFILE_WALL)
				sample->wakes =
					scale(sample->wakes + UINT64_C(1), factor, pass->random) -
					1;
			if (sample->waits.count)
				sample->waits.count =
					scale(sample->waits.count, factor, pass->random);
			if (sample->waits.ready_ms)
				sample->waits.ready_ms =
					scale(sample->waits.ready_ms, factor, pass->random);
		}
		sample->weight = group->weight;
		sample->count = group->count;
	}
	group->members = 0;
}

static bool can_join(const struct pass *pass, const struct group *group,
		     const struct sample *sample)
{
	return group->members && group->count <= UINT32_MAX - sample->count &&
	       group->weight <= INT64_MAX - sample->weight &&
	       (pass->level != SAME_THREAD_AND_TIME ||
		(sample->time_ns <= saturating_add(group->from_ns, pass->longest_ns) &&
		 sample->time_ns >= saturating_add(group->from_ns, -pass->longest_ns)));
}

static void remove_row(struct pass *pass, uint32_t row)
{
	pass->thinning->fates[row] = FATE_REMOVED;
	pass->thinning->model->thinned[pass->samples[row].profile]++;
	pass->removed++;
}

static void add_to_group(struct pass *pass, uint32_t row)
{
	const struct sample *sample = &pass->samples[row];
	struct group fresh = {.profile = sample->profile, .state = sample->state};
	if (pass->level != SAME_STATE) {
		fresh.thread = pass->thinning->threads[row];
		fresh.waiter = sample->profile == PROFILE_HOLDER ? sample->waiter : 0;
	}
	struct group *group = table_row(&pass->groups, table_intern(&pass->groups, &fresh));
	if (!group)
		return;
	if (!can_join(pass, group, sample)) {
		close_group(pass, group);
		*group = fresh;
		group->chosen = row;
		group->from_ns = sample->time_ns;
	}

	group->count += sample->count;
	group->weight += sample->weight;
	group->odds += odds_of(sample);
	group->span_ns = saturating_add(group->span_ns, sample->span_ns);
	group->from_ns = MIN(group->from_ns, sample->time_ns);
	if (group->members++) {
		bool is_chosen = next_random(pass->random) * group->odds < odds_of(sample);
		remove_row(pass, is_chosen ? group->chosen : row);
		group->chosen = is_chosen ? row : group->chosen;
	}
	if (group->odds >= pass->thresholds[sample->profile].odds)
		close_group(pass, group);
}

/* Returns how many rows it has marked as removed. */
static uint32_t run_pass(struct thinning *thinning, enum level level, uint32_t rows,
			 uint64_t *random)
{
	struct pass pass = {
		.thinning = thinning,
		.samples = thinning->model->samples.rows,
		.level = level,
		.groups =
			table_of(sizeof(struct group), offsetof(struct group, chosen), MAX_GROUPS),
		.random = random,
	};
	plan_pass(&pass, rows);
	for (uint32_t i = 0; i < thinning->model->samples.count; i++)
		if (thinning->fates[i] == FATE_UNDECIDED &&
		    class_of(&pass.samples[i]) < pass.thresholds[pass.samples[i].profile].classes)
			add_to_group(&pass, i);
	for (uint32_t i = 0; i < pass.groups.count; i++)
		close_group(&pass, table_row(&pass.groups, i));
	table_deinit(&pass.groups);
	return pass.removed;
}

static void move_rows(struct table *table, const uint32_t *new_indexes, uint32_t count)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < MIN(table->count, count); i++)
		if (new_indexes[i] != TABLE_NONE)
			memmove(table_row(table, kept++), table_row(table, i), table->row_bytes);
	table->count = kept;
}

void thinning_run(struct thinning *thinning, uint32_t rows)
{
	struct model *model = thinning->model;
	if (thinning->indexes.overflow)
		return;
	uint32_t count = model->samples.count, left = count;
	uint64_t random = count;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		random += model->thinned[kind];
	for (enum level level = 0; level <= SAME_STATE && left > rows + (level ? rows / 2 : 0);
	     level++)
		left -= run_pass(thinning, level, rows, &random);

	uint32_t *new_indexes = thinning->fates;
	for (uint32_t i = 0, next = 0; i < count; i++)
		new_indexes[i] = thinning->fates[i] == FATE_REMOVED ? TABLE_NONE : next++;
	move_rows(&model->samples, new_indexes, count);
	if (thinning->companion)
		move_rows(thinning->companion, new_indexes, count);
	uint32_t **index;
	for (uint32_t i = 0; (index = (uint32_t **)table_row(&thinning->indexes, i)); i++)
		**index = new_indexes[**index];
}

bool model_make_space_for_sample(struct model *model)
{
	struct table *samples = &model->samples;

	/* After an overflow, thinning is known not to help. */
	if (samples->count < samples->max_rows || samples->overflow)
		return false;
	uint32_t rows = samples->max_rows / 2;
	merge_equal_samples(model, MERGE_LOST_NOTHING, &(struct error){0});
	AUTO_THINNING struct thinning thinning = {0};
	if (samples->count > rows + rows / 2 && thinning_init(&thinning, model))
		thinning_run(&thinning, rows);

	/* If each sample needed another try, the time would be quadratic. */
	if (samples->count > samples->max_rows - samples->max_rows / 8)
		samples->max_rows = samples->count;
	return true;
}
