#include "analysis/diff/profile_pair.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/jvm_metrics.h"
#include "analysis/thresholds.h"
#include "core/clock.h"

/*
 * Folded stacks do not say whether their values are sample counts or weights, such as nanoseconds.
 * Values past these limits are taken to be weights.
 */
#define MAX_PLAUSIBLE_COUNT 1e8
#define QUARTILE_MIN_ROWS 20
#define MAX_PLAUSIBLE_QUARTILE 1e4
#define MAX_SAMPLE_WEIGHT 5e7

#define BIAS_MAX_PART 0.75

#define BASELINE_MIN_SAMPLES 10
#define BASELINE_MIN_FACTOR 1.1

/* Converts one side's sample weights to levels. */
struct scale {
	enum side side;
	double per_weight;
	double guessed_weight; /* of one sample; 0 if the sample counts are real */
	double from_ns;
	double slice_ns; /* 0 if the samples have no timestamps */
	double effective_samples;
};

static bool is_included(const struct thread_analysis *analysis, const struct sample *sample,
			enum profile_kind profile, bool with_idle)
{
	return sample->profile == profile && sample->weight &&
	       (with_idle || !wall_sample_is_idle(analysis, sample));
}

static int compare_numbers(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;
	return (a > b) - (a < b);
}

/* Sorts the table of doubles, and returns the value at index `rank`. */
static double nth_smallest(struct table *numbers, uint32_t rank)
{
	qsort(numbers->rows, numbers->count, sizeof(double), compare_numbers);
	return ((const double *)numbers->rows)[rank];
}

/*
 * In a real profile the rare stacks were sampled once, so their value is the weight of one sample.
 */
static int guess_sample_weight(const struct view *view, enum profile_kind profile, double *weight,
			       struct error *err)
{
	AUTO_TABLE struct table weights = table_of(sizeof(double), 0, SAMPLES_MAX_ROWS);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&view->model.samples, i)); i++)
		if (sample->profile == profile && sample->weight)
			table_append(&weights, &(double){(double)sample->weight});
	if (!weights.count || weights.overflow)
		return weights.overflow ? error_no_memory(err) : 0;
	double quartile = nth_smallest(&weights, weights.count / 4);
	if ((double)view->totals[profile].total >= MAX_PLAUSIBLE_COUNT ||
	    (weights.count >= QUARTILE_MIN_ROWS && quartile >= MAX_PLAUSIBLE_QUARTILE))
		*weight = MIN(quartile, MAX_SAMPLE_WEIGHT);
	return 0;
}

bool profile_has_timestamps(const struct model *model, enum profile_kind profile)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->profile == profile && (sample->time_ns || sample->span_ns))
			return true;
	return false;
}

static void spread_over_slices(struct estimate *estimate, const struct sample *sample,
			       const struct scale *scale)
{
	double first = ((double)sample->time_ns - scale->from_ns) / scale->slice_ns;
	double last = first + (double)MAX(sample->span_ns, 0) / scale->slice_ns;
	first = MAX(0, MIN(first, NOISE_SLICES - 0.5));
	last = MAX(0, MIN(last, NOISE_SLICES));
	if (last <= first) {
		estimate->slices[(int)first] = (float)estimate->level;
		return;
	}
	for (int i = (int)first; i < last; i++)
		estimate->slices[i] = (float)(estimate->level * (MIN(last, i + 1) - MAX(first, i)) /
					      (last - first));
}

static void add_estimates(struct profile_pair *pair, uint32_t node,
			  const struct estimate_pair *estimates)
{
	struct stack_estimates *entry =
		table_row(&pair->entries,
			  table_intern(&pair->entries, &(struct stack_estimates){.node = node}));
	if (entry)
		estimate_pair_add(&entry->estimates, estimates, 1);
	estimate_pair_add(&pair->whole, estimates, 1);
}

static void add_sample(struct profile_pair *pair, const struct profile_pair_source *source,
		       const struct sample *sample, struct scale *scale)
{
	struct estimate_pair estimates = {0};
	struct estimate *estimate = &estimates.sides[scale->side];
	double effective_samples = scale->guessed_weight > 0
					   ? MAX((double)sample->weight / scale->guessed_weight, 1)
					   : sample_effective_count(sample);
	estimate->level = (double)sample->weight * scale->per_weight;
	estimate->variance = estimate->level * estimate->level / effective_samples;

	/*
	 * An imported file may merge many samples into one row, whose timestamp then means nothing.
	 */
	bool is_sum = source->analysis->model->level == LEVEL_FILE && sample->count > 1 &&
		      sample->span_ns <= 0;
	if (scale->slice_ns > 0 && !is_sum)
		spread_over_slices(estimate, sample, scale);
	add_estimates(pair, source->of_stack[sample->stack], &estimates);
	scale->effective_samples += effective_samples;
	pair->samples[scale->side] +=
		scale->guessed_weight > 0 ? (uint64_t)effective_samples : sample->count;
}

static int read_samples(struct profile_pair *pair, const struct profile_pair_source *source,
			bool with_idle, struct scale *scale, struct error *err)
{
	const struct thread_analysis *analysis = source->analysis;
	const struct view *view = analysis->view;
	const struct sample *sample;
	double duration_ns = (double)view_duration_ns(view, pair->profile), total = 0;
	for (uint32_t i = 0;
	     pair->unit == UNIT_SHARE && (sample = table_row(&view->model.samples, i)); i++)
		if (is_included(analysis, sample, pair->profile, with_idle))
			total += (double)sample->weight;
	scale->per_weight = pair->unit == UNIT_SHARE	   ? 1 / MAX(total, 1)
			    : pair->unit == UNIT_BYTE_RATE ? NS_PER_SECOND / duration_ns
							   : 1 / duration_ns;
	scale->from_ns = (double)view->filter.from_ns;
	if (profile_has_timestamps(&view->model, pair->profile))
		scale->slice_ns = duration_ns / NOISE_SLICES;
	if (view->model.profiles[pair->profile].is_counted &&
	    guess_sample_weight(view, pair->profile, &scale->guessed_weight, err) < 0)
		return -1;
	pair->has_guessed_samples |= scale->guessed_weight > 0;

	for (uint32_t i = 0; (sample = table_row(&view->model.samples, i)); i++)
		if (is_included(analysis, sample, pair->profile, with_idle))
			add_sample(pair, source, sample, scale);
	return 0;
}

/*
 * A thread often has the same stack in every thread dump, so it counts as one independent sample.
 */
static int read_dump(struct profile_pair *pair, const struct profile_pair_source *source,
		     bool with_idle, const struct dump *dump, struct scale *scale,
		     struct error *err)
{
	const struct thread_analysis *analysis = source->analysis;
	AUTO_DUMP_GRAPH struct dump_graph graph = {0};
	if (dump_graph_init(&graph, analysis->model, dump, err) < 0)
		return -1;
	struct estimate_pair estimates = {0};
	estimates.sides[scale->side].level = estimates.sides[scale->side].variance =
		1.0 / analysis->dumps;
	for (uint32_t n = 0; n < graph.count; n++) {
		const struct dump_node *node = &graph.nodes[n];
		if (!node->stack || !view_has_thread(analysis->view, node->thread->thread) ||
		    !(with_idle || dump_node_is_working(analysis, &graph, n)))
			continue;
		add_estimates(pair, source->of_stack[node->stack], &estimates);
		scale->effective_samples += 1.0 / analysis->dumps;
		pair->samples[scale->side]++;
	}
	return 0;
}

/* A heap walk's levels are sizes, not rates. retained_changes.c knows their noise. */
static void read_walk(struct profile_pair *pair, const struct profile_pair_source *source,
		      enum side side)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&source->analysis->model->samples, i)); i++) {
		if (sample->profile != pair->profile)
			continue;
		struct estimate_pair estimates = {0};
		estimates.sides[side].level =
			pair->unit == UNIT_COUNT ? sample->count : (double)sample->weight;
		add_estimates(pair, source->of_stack[sample->stack], &estimates);
		pair->samples[side] += sample->count;
	}
}

static int read_side(struct profile_pair *pair, const struct profile_pair_source *source,
		     bool with_idle, struct scale *scale, struct error *err)
{
	if (profile_pair_is_of_walks(pair)) {
		read_walk(pair, source, scale->side);
		return 0;
	}
	if (pair->profile != PROFILE_PAIR_OF_DUMPS)
		return read_samples(pair, source, with_idle, scale, err);
	const struct view *view = source->analysis->view;
	for (uint32_t i = 0; i < model_dump_count(&view->model); i++) {
		const struct dump *dump = model_dump(&view->model, i);
		if (view_has_dump(view, dump) &&
		    read_dump(pair, source, with_idle, dump, scale, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * When one share grows, all other shares shrink. The baseline corrects for that: it assumes that
 * most leaf calls are unchanged, and is their median ratio. Of two middle values it takes the
 * lower, which favours reporting a regression.
 */
static int find_baseline(struct profile_pair *pair, const struct call_tree *tree, struct error *err)
{
	struct leaf_call {
		uint32_t leaf, caller;
		double levels[SIDE_COUNT];
	} * row;
	AUTO_TABLE struct table leaf_calls =
		table_of(sizeof *row, offsetof(struct leaf_call, levels), pair->entries.count);
	const struct stack_estimates *entry;
	for (uint32_t i = 0; (entry = table_row(&pair->entries, i)); i++) {
		const struct call_node *leaf = call_tree_node(tree, entry->node);
		struct leaf_call key = {.leaf = leaf->callee,
					.caller = call_tree_node(tree, leaf->parent)->callee};
		row = table_row(&leaf_calls, table_intern(&leaf_calls, &key));
		for (enum side side = 0; row && side < SIDE_COUNT; side++)
			row->levels[side] += entry->estimates.sides[side].level;
	}
	AUTO_TABLE struct table ratios = table_of(sizeof(double), 0, leaf_calls.count);
	for (uint32_t i = 0; (row = table_row(&leaf_calls, i)); i++) {
		double before = row->levels[SIDE_BEFORE], after = row->levels[SIDE_AFTER];
		if (before > BASELINE_MIN_SAMPLES * pair->sample_weights[SIDE_BEFORE] &&
		    after > BASELINE_MIN_SAMPLES * pair->sample_weights[SIDE_AFTER])
			table_append(&ratios, &(double){after / before});
	}
	if (!ratios.count || ratios.overflow)
		return ratios.overflow ? error_no_memory(err) : 0;
	double median = nth_smallest(&ratios, (ratios.count - 1) / 2);
	if (MAX(median, 1 / median) >= BASELINE_MIN_FACTOR)
		pair->baseline = median;
	return 0;
}

static enum level_unit find_unit(enum profile_kind profile,
				 const struct profile_pair_source *sources)
{
	if (profile == PROFILE_PAIR_OF_DUMPS)
		return UNIT_THREADS;
	if (profile_kinds[profile].is_heap_walk)
		return profile_is_of_resources(profile) ? UNIT_COUNT : UNIT_BYTES;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = sources[side].analysis->view;
		if (view->model.profiles[profile].is_counted ||
		    view_duration_ns(view, profile) <= 0 ||
		    profile_kinds[profile].unit == WEIGHT_OCCURRENCES)
			return UNIT_SHARE;
	}
	if (profile_kinds[profile].unit == WEIGHT_BYTES)
		return UNIT_BYTE_RATE;
	return profile_kinds[profile].is_span ? UNIT_THREADS : UNIT_CORES;
}

static double bias_of(const struct thread_analysis *analysis, enum profile_kind profile)
{
	if (profile != PROFILE_ALLOC && profile != PROFILE_LIVE)
		return 0;
	const char *engine = model_text(analysis->model, analysis->model->profiles[profile].engine);
	double bias = jvm_allocation_bias(analysis->model);
	if (bias >= 0)
		return bias;
	bool is_from_hotspot = strcmp(engine, "jvmti") == 0 || strcmp(engine, "jfr") == 0;
	return is_from_hotspot ? ALLOCATION_BIAS_UNCORRECTED : 0;
}

/* Bias moves bytes between methods that allocate. It cannot explain all of what one shows. */
double profile_pair_bias(const struct profile_pair *pair, const struct estimate_pair *estimates)
{
	double larger =
		MAX(estimates->sides[SIDE_BEFORE].level, estimates->sides[SIDE_AFTER].level);
	return MIN(MAX(pair->biases[SIDE_BEFORE], pair->biases[SIDE_AFTER]),
		   larger * BIAS_MAX_PART);
}

int profile_pair_init(struct profile_pair *pair, enum profile_kind profile,
		      const struct profile_pair_source sources[SIDE_COUNT], bool with_idle,
		      struct error *err)
{
	*pair = (struct profile_pair){
		.profile = profile,
		.baseline = 1,
		.unit = find_unit(profile, sources),
		.entries = table_of(sizeof(struct stack_estimates), sizeof(uint32_t),
				    2 * ANALYSIS_MAX_ROWS),
	};
	double *sample_weights = pair->sample_weights;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct scale scale = {.side = side};
		if (read_side(pair, &sources[side], with_idle, &scale, err) < 0)
			return -1;
		pair->biases[side] =
			pair->whole.sides[side].level * bias_of(sources[side].analysis, profile);
		if (scale.effective_samples > 0)
			sample_weights[side] =
				pair->whole.sides[side].level / scale.effective_samples;
		else if (profile != PROFILE_PAIR_OF_DUMPS && pair->unit != UNIT_SHARE)
			sample_weights[side] =
				(double)sources[side].analysis->model->profiles[profile].interval *
				scale.per_weight;
	}
	for (enum side side = 0; side < SIDE_COUNT; side++)
		sample_weights[side] =
			sample_weights[side] > 0 ? sample_weights[side] : sample_weights[!side];
	if (pair->entries.overflow)
		return error_no_memory(err);
	return pair->unit == UNIT_SHARE ? find_baseline(pair, sources->tree, err) : 0;
}

void profile_pair_deinit(struct profile_pair *pair)
{
	table_deinit(&pair->entries);
}

const char *profile_pair_name(const struct profile_pair *pair)
{
	return pair->profile == PROFILE_PAIR_OF_DUMPS ? "dumps" : profile_name(pair->profile);
}

const char *level_unit_name(enum level_unit unit)
{
	static const char *const names[] = {"share",   "cores", "threads",
					    "bytes/s", "bytes", "count"};
	return names[unit];
}
