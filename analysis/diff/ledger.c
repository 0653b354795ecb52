#include "analysis/diff/ledger.h"

#include <math.h>
#include <sys/param.h>

#include "core/clock.h"

/* Folded stacks do not say what their values are. Past these they are taken for amounts. */
#define MOST_PLAUSIBLE_COUNT 1e8
#define LEAST_TELLING_ROWS 20
#define MOST_PLAUSIBLE_QUARTILE 1e4
#define LARGEST_PLAUSIBLE_SAMPLE 5e7

#define LEAST_TELLING_DRAWS 10
#define LEAST_TELLING_BASELINE 1.1

/* How one side's samples become levels. */
struct scale {
	enum side side;
	double per_weight;
	double draw_weight; /* 0 if the samples' counts can be trusted */
	double from_ns;
	double slice_ns; /* 0 if the samples have no times */
	double draws;
};

static bool is_taken(const struct study *study, const struct sample *sample,
		     enum profile_kind profile, bool with_idle)
{
	return sample->profile == profile && sample->weight &&
	       (with_idle || !study_finds_idle(study, sample));
}

static int compare_numbers(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;
	return (a > b) - (a < b);
}

/* Sorts a table of doubles, and returns the one that then has that index. */
static double find_ranked(struct table *numbers, uint32_t rank)
{
	qsort(numbers->rows, numbers->count, sizeof(double), compare_numbers);
	return ((const double *)numbers->rows)[rank];
}

/* The rarer stacks of a real profile were seen once, so their value is that of a sample. */
static int guess_draw_weight(const struct view *view, enum profile_kind profile, double *weight,
			     struct error *err)
{
	AUTO_TABLE struct table weights = table_of(sizeof(double), 0, SAMPLES_MAX_ROWS);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&view->model.samples, i)); i++)
		if (sample->profile == profile && sample->weight)
			table_append(&weights, &(double){(double)sample->weight});
	if (!weights.count || weights.overflow)
		return weights.overflow ? error_no_memory(err) : 0;
	double quartile = find_ranked(&weights, weights.count / 4);
	if ((double)view->totals[profile].total >= MOST_PLAUSIBLE_COUNT ||
	    (weights.count >= LEAST_TELLING_ROWS && quartile >= MOST_PLAUSIBLE_QUARTILE))
		*weight = MIN(quartile, LARGEST_PLAUSIBLE_SAMPLE);
	return 0;
}

bool ledger_has_times(const struct model *model, enum profile_kind profile)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == profile && (sample->time_ns || sample->span_ns))
			return true;
	return false;
}

static void spread(struct amount *amount, const struct sample *sample, const struct scale *scale)
{
	double first = ((double)sample->time_ns - scale->from_ns) / scale->slice_ns;
	double last = first + (double)MAX(sample->span_ns, 0) / scale->slice_ns;
	first = MAX(0, MIN(first, NOISE_SLICES - 0.5));
	last = MAX(0, MIN(last, NOISE_SLICES));
	if (last <= first) {
		amount->slices[(int)first] = (float)amount->level;
		return;
	}
	for (int i = (int)first; i < last; i++)
		amount->slices[i] = (float)(amount->level * (MIN(last, i + 1) - MAX(first, i)) /
					    (last - first));
}

static void enter(struct ledger *ledger, uint32_t node, const struct pair *pair)
{
	struct entry *entry = table_row(
		&ledger->entries, table_intern(&ledger->entries, &(struct entry){.node = node}));
	if (entry)
		pair_add(&entry->pair, pair, 1);
	pair_add(&ledger->whole, pair, 1);
}

static void enter_sample(struct ledger *ledger, const struct ledger_source *source,
			 const struct sample *sample, struct scale *scale)
{
	struct pair pair = {0};
	struct amount *amount = &pair.sides[scale->side];
	double draws = scale->draw_weight > 0 ? MAX((double)sample->weight / scale->draw_weight, 1)
					      : sample_draws(sample);
	amount->level = (double)sample->weight * scale->per_weight;
	amount->variance = amount->level * amount->level / draws;

	/* Where a file sums samples up, their one time says nothing. */
	bool is_sum = source->study->model->level == LEVEL_FILE && sample->count > 1 &&
		      sample->span_ns <= 0;
	if (scale->slice_ns > 0 && !is_sum)
		spread(amount, sample, scale);
	enter(ledger, source->of_stack[sample->stack], &pair);
	scale->draws += draws;
	ledger->samples[scale->side] += scale->draw_weight > 0 ? (uint64_t)draws : sample->count;
}

static int read_samples(struct ledger *ledger, const struct ledger_source *source, bool with_idle,
			struct scale *scale, struct error *err)
{
	const struct study *study = source->study;
	const struct view *view = study->view;
	const struct sample *sample;
	double duration_ns = (double)view_duration_ns(view, ledger->profile), total = 0;
	for (uint32_t i = 0;
	     ledger->unit == UNIT_SHARE && (sample = table_row(&view->model.samples, i)); i++)
		if (is_taken(study, sample, ledger->profile, with_idle))
			total += (double)sample->weight;
	scale->per_weight = ledger->unit == UNIT_SHARE	     ? 1 / MAX(total, 1)
			    : ledger->unit == UNIT_BYTE_RATE ? NS_PER_SECOND / duration_ns
							     : 1 / duration_ns;
	scale->from_ns = (double)view->filter.from_ns;
	if (ledger_has_times(&view->model, ledger->profile))
		scale->slice_ns = duration_ns / NOISE_SLICES;
	if (view->model.profiles[ledger->profile].is_counted &&
	    guess_draw_weight(view, ledger->profile, &scale->draw_weight, err) < 0)
		return -1;
	ledger->has_guessed_samples |= scale->draw_weight > 0;

	for (uint32_t i = 0; (sample = table_row(&view->model.samples, i)); i++)
		if (is_taken(study, sample, ledger->profile, with_idle))
			enter_sample(ledger, source, sample, scale);
	return 0;
}

/* A thread may well be in one place in every dump, so all its sightings count as one draw. */
static int read_dump(struct ledger *ledger, const struct ledger_source *source, bool with_idle,
		     const struct dump *dump, struct scale *scale, struct error *err)
{
	const struct study *study = source->study;
	AUTO_MOMENT struct moment moment = {0};
	if (moment_init(&moment, study->model, dump, err) < 0)
		return -1;
	struct pair pair = {0};
	pair.sides[scale->side].level = pair.sides[scale->side].variance = 1.0 / study->dumps;
	for (uint32_t n = 0; n < moment.count; n++) {
		const struct node *node = &moment.nodes[n];
		if (!node->stack || !view_has_thread(study->view, node->thread->thread) ||
		    !(with_idle || study_node_is_working(study, &moment, n)))
			continue;
		enter(ledger, source->of_stack[node->stack], &pair);
		scale->draws += 1.0 / study->dumps;
		ledger->samples[scale->side]++;
	}
	return 0;
}

static int read_side(struct ledger *ledger, const struct ledger_source *source, bool with_idle,
		     struct scale *scale, struct error *err)
{
	if (ledger->profile != LEDGER_OF_DUMPS)
		return read_samples(ledger, source, with_idle, scale, err);
	const struct view *view = source->study->view;
	for (uint32_t i = 0; i < model_dump_count(&view->model); i++) {
		const struct dump *dump = model_dump(&view->model, i);
		if (view_has_dump(view, dump) &&
		    read_dump(ledger, source, with_idle, dump, scale, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * When one share grows, all others shrink. Most leaves are taken to be unchanged; of two middle
 * ones the lower, so that a doubt counts against the release.
 */
static int find_baseline(struct ledger *ledger, const struct calls *calls, struct error *err)
{
	struct end {
		uint32_t leaf, caller;
		double levels[SIDE_COUNT];
	} * end;
	AUTO_TABLE struct table ends =
		table_of(sizeof *end, offsetof(struct end, levels), ledger->entries.count);
	const struct entry *entry;
	for (uint32_t i = 0; (entry = table_row(&ledger->entries, i)); i++) {
		const struct call_path *leaf = calls_node(calls, entry->node);
		struct end key = {.leaf = leaf->callee,
				  .caller = calls_node(calls, leaf->parent)->callee};
		end = table_row(&ends, table_intern(&ends, &key));
		for (enum side side = 0; end && side < SIDE_COUNT; side++)
			end->levels[side] += entry->pair.sides[side].level;
	}
	AUTO_TABLE struct table ratios = table_of(sizeof(double), 0, ends.count);
	for (uint32_t i = 0; (end = table_row(&ends, i)); i++) {
		double before = end->levels[SIDE_BEFORE], after = end->levels[SIDE_AFTER];
		if (before > LEAST_TELLING_DRAWS * ledger->quanta[SIDE_BEFORE] &&
		    after > LEAST_TELLING_DRAWS * ledger->quanta[SIDE_AFTER])
			table_append(&ratios, &(double){after / before});
	}
	if (!ratios.count || ratios.overflow)
		return ratios.overflow ? error_no_memory(err) : 0;
	double median = find_ranked(&ratios, (ratios.count - 1) / 2);
	if (MAX(median, 1 / median) >= LEAST_TELLING_BASELINE)
		ledger->baseline = median;
	return 0;
}

static enum unit find_unit(enum profile_kind profile, const struct ledger_source *sources)
{
	if (profile == LEDGER_OF_DUMPS)
		return UNIT_THREADS;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = sources[side].study->view;
		if (view->model.profiles[profile].is_counted ||
		    view_duration_ns(view, profile) <= 0 ||
		    profile_kinds[profile].unit == WEIGHT_OCCURRENCES)
			return UNIT_SHARE;
	}
	if (profile_kinds[profile].unit == WEIGHT_BYTES)
		return UNIT_BYTE_RATE;
	return profile_kinds[profile].is_span ? UNIT_THREADS : UNIT_CORES;
}

int ledger_init(struct ledger *ledger, enum profile_kind profile,
		const struct ledger_source sources[SIDE_COUNT], bool with_idle, struct error *err)
{
	*ledger = (struct ledger){
		.profile = profile,
		.baseline = 1,
		.unit = find_unit(profile, sources),
		.entries = table_of(sizeof(struct entry), sizeof(uint32_t), 2 * STUDY_MAX_ROWS),
	};
	double *quanta = ledger->quanta;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct scale scale = {.side = side};
		if (read_side(ledger, &sources[side], with_idle, &scale, err) < 0)
			return -1;
		if (scale.draws > 0)
			quanta[side] = ledger->whole.sides[side].level / scale.draws;
		else if (profile != LEDGER_OF_DUMPS && ledger->unit != UNIT_SHARE)
			quanta[side] =
				(double)sources[side].study->model->profiles[profile].interval *
				scale.per_weight;
	}
	for (enum side side = 0; side < SIDE_COUNT; side++)
		quanta[side] = quanta[side] > 0 ? quanta[side] : quanta[!side];
	if (ledger->entries.overflow)
		return error_no_memory(err);
	return ledger->unit == UNIT_SHARE ? find_baseline(ledger, sources->calls, err) : 0;
}

void ledger_deinit(struct ledger *ledger)
{
	table_deinit(&ledger->entries);
}

const char *ledger_name(const struct ledger *ledger)
{
	return ledger->profile == LEDGER_OF_DUMPS ? "dumps" : profile_name(ledger->profile);
}

const char *unit_name(enum unit unit)
{
	static const char *const names[] = {"share", "cores", "threads", "bytes/s"};
	return names[unit];
}
