#include "analysis/diff/attribution.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/diff/renames.h"

/* Smaller changes are not listed, even if they are statistically significant. */
#define MIN_SHARE 0.01
#define MIN_GROWTH 0.1

/*
 * Drift: the factor by which machine speed, or a steady load, may differ between two captures. It
 * is estimated from the other Java code, if that is at least DRIFT_MIN_REST of all Java code.
 */
#define MAX_DRIFT 1.25
#define DRIFT_MIN_REST 0.1

#define MAJOR_PART 0.75 /* a method with this part of a change explains it */
#define LARGE_PART 0.25
#define MIN_RELATIVE_GROWTH 0.6 /* compared with another method's growth */
#define HIGH_RELATIVE_GROWTH 1.5
#define GROWTH_OF_NEW_CODE 20
#define MAX_DESCENTS 8

#define CRITICAL_SHARE 0.5

static const double min_changes[] = {
	[UNIT_SHARE] = 0, [UNIT_CORES] = 0.001, [UNIT_THREADS] = 0.1, [UNIT_BYTE_RATE] = 1e5};

/* One method's totals over the stacks that no listed change explains yet. */
struct method_totals {
	struct estimate_pair estimates;
	double in_java[SIDE_COUNT];
	uint64_t stamp; /* the last stack that was added, so recursion counts once */
	double explained_change;
	bool is_significant;
	bool is_visited;

	/*
	 * Set by break_down: the part of that method's change that is in stacks where this method
	 * is anywhere below it, is its direct callee, or is its nearest application caller.
	 */
	double below, below_depth; /* below_depth / below_size is the mean depth */
	double below_size;
	double as_callee;
	double as_caller;
};

struct search {
	const struct call_tree *tree;
	const struct profile_pair *pair;
	struct method_totals *totals; /* by method */
	uint32_t count;
	const bool *is_renamed; /* by method */
	uint32_t *outermost;	/* by node: the outermost call of the marked method, or 0 */
	int sign;		/* 1 to search for increases, -1 for decreases */
	bool *is_explained;	/* by entry */
	bool has_java;
	double in_java[SIDE_COUNT];
	double min_change;
	double threshold;
	uint64_t stamp;
};

static void add_stack(struct search *search, const struct stack_estimates *entry, int sign)
{
	const struct call_tree *tree = search->tree;
	bool is_java = !search->has_java || call_tree_node(tree, entry->node)->has_java;
	double in_java[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		in_java[side] = is_java * sign * entry->estimates.sides[side].level;
		search->in_java[side] += in_java[side];
	}
	search->stamp++;
	for (uint32_t at = entry->node; at; at = call_tree_node(tree, at)->parent) {
		struct method_totals *own = &search->totals[call_tree_node(tree, at)->callee];
		if (own->stamp == search->stamp)
			continue;
		own->stamp = search->stamp;
		estimate_pair_add(&own->estimates, &entry->estimates, sign);
		own->explained_change += sign < 0 ? estimate_pair_change(&entry->estimates) : 0;
		for (enum side side = 0; side < SIDE_COUNT; side++)
			own->in_java[side] += in_java[side];
	}
}

static double level_of(const struct method_totals *own, enum side side)
{
	return own->estimates.sides[side].level;
}

static double lower_level(const struct method_totals *own)
{
	return MIN(level_of(own, SIDE_BEFORE), level_of(own, SIDE_AFTER));
}

/* The level expected in AFTER if the method had only drifted with the other Java code. */
static double expected_level(const struct search *search, const struct method_totals *own)
{
	bool rises = search->sign > 0;
	double rest[SIDE_COUNT], baseline = search->pair->baseline;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		rest[side] = MAX(search->in_java[side] - own->in_java[side], 1e-12);
	enum side smaller = rises ? SIDE_BEFORE : SIDE_AFTER;
	double drift = rest[SIDE_AFTER] / rest[SIDE_BEFORE] / baseline;
	if (rest[smaller] <= search->in_java[smaller] * DRIFT_MIN_REST)
		drift = rises ? MAX_DRIFT : 1 / MAX_DRIFT;
	drift = rises ? MAX(1, MIN(drift, MAX_DRIFT)) : MIN(1, MAX(drift, 1 / MAX_DRIFT));
	return level_of(own, SIDE_BEFORE) * baseline * drift;
}

static bool is_significant(const struct search *search, uint32_t method)
{
	const struct method_totals *own = &search->totals[method];
	if (search->sign * estimate_pair_change(&own->estimates) < search->min_change ||
	    search->is_renamed[method] ||
	    call_tree_method(search->tree, method)->kind >= FRAME_BROKEN)
		return false;
	double expected = expected_level(search, own), after = level_of(own, SIDE_AFTER);
	double excess = search->sign * (after - expected);
	return excess >= MIN(expected, after) * MIN_GROWTH &&
	       excess >= search->threshold * noise_standard_error(&own->estimates,
								  search->pair->sample_weights) +
				 profile_pair_bias(search->pair, &own->estimates);
}

/* Highest for a method that contains all of a change and little unchanged time. */
static double score(const struct method_totals *own)
{
	return fabs(estimate_pair_change(&own->estimates)) /
	       sqrt(level_of(own, SIDE_BEFORE) + level_of(own, SIDE_AFTER));
}

/* The relative change. Code that only one side has gets GROWTH_OF_NEW_CODE, not infinity. */
static double growth(const struct method_totals *own)
{
	double change = fabs(estimate_pair_change(&own->estimates));
	return change / (lower_level(own) + change / GROWTH_OF_NEW_CODE);
}

static uint32_t find_best_candidate(struct search *search)
{
	uint32_t best = 0;
	for (uint32_t method = 1; method < search->count; method++) {
		struct method_totals *own = &search->totals[method];
		own->is_visited = false;
		own->is_significant = is_significant(search, method);
		if (own->is_significant && (!best || score(own) > score(&search->totals[best])))
			best = method;
	}
	return best;
}

static void mark_calls(struct search *search, uint32_t method)
{
	for (uint32_t node = 1; node < search->tree->nodes.count; node++) {
		const struct call_node *call = call_tree_node(search->tree, node);
		uint32_t above = search->outermost[call->parent];
		search->outermost[node] = above || call->callee != method ? above : node;
	}
}

static void break_down_stack(struct search *search, const struct stack_estimates *entry,
			     uint32_t method)
{
	const struct call_tree *tree = search->tree;
	uint32_t depth = 0, top = search->outermost[entry->node], at;
	for (at = entry->node; at != top; at = call_tree_node(tree, at)->parent)
		depth++;
	double part = estimate_pair_change(&entry->estimates) /
		      estimate_pair_change(&search->totals[method].estimates);
	search->stamp++;
	for (at = entry->node; at != top; at = call_tree_node(tree, at)->parent, depth--) {
		struct method_totals *own = &search->totals[call_tree_node(tree, at)->callee];
		own->as_callee += depth == 1 ? part : 0;
		if (own->stamp == search->stamp)
			continue;
		own->stamp = search->stamp;
		own->below += part;
		own->below_size += fabs(part);
		own->below_depth += fabs(part) * depth;
	}
	for (at = call_tree_node(tree, top)->parent; at; at = call_tree_node(tree, at)->parent) {
		uint32_t caller = call_tree_node(tree, at)->callee;
		if (caller != method && call_tree_method(tree, caller)->is_application) {
			search->totals[caller].as_caller += part;
			break;
		}
	}
}

static void break_down(struct search *search, uint32_t method)
{
	for (struct method_totals *at = search->totals; at < search->totals + search->count; at++)
		at->below = at->below_depth = at->below_size = at->as_callee = at->as_caller = 0;
	search->totals[method].is_visited = true;
	mark_calls(search, method);
	const struct stack_estimates *entry;
	for (uint32_t i = 0; (entry = table_row(&search->pair->entries, i)); i++)
		if (!search->is_explained[i] && search->outermost[entry->node])
			break_down_stack(search, entry, method);
}

static bool grows_comparably(const struct method_totals *candidate, const struct method_totals *own,
			     double min_growth)
{
	return candidate->is_significant && growth(candidate) >= growth(own) * min_growth;
}

/*
 * Call after break_down(method). Returns the deepest method below it that has most of the change,
 * or else one that has a large part and grew much more; or 0. It never goes from application code
 * into a library, which is more likely to be called more often than to have become slower.
 */
static uint32_t find_deeper(const struct search *search, uint32_t method)
{
	const struct method_totals *own = &search->totals[method];
	bool needs_application = call_tree_method(search->tree, method)->is_application;
	uint32_t best = 0;
	double best_rank = 0;
	for (uint32_t other = 1; other < search->count; other++) {
		const struct method_totals *candidate = &search->totals[other];
		bool is_application = call_tree_method(search->tree, other)->is_application,
		     has_most = candidate->below >= MAJOR_PART;
		if (candidate->below < LARGE_PART || candidate->is_visited ||
		    (needs_application && !is_application) ||
		    !grows_comparably(candidate, own,
				      has_most ? MIN_RELATIVE_GROWTH : HIGH_RELATIVE_GROWTH))
			continue;
		double rank = has_most ? candidate->below_depth / candidate->below_size
				       : candidate->below;
		rank += is_application ? STACK_MAX_DEPTH : 0;
		if (rank > best_rank) {
			best = other;
			best_rank = rank;
		}
	}
	return best;
}

static void find_neighbours(const struct search *search, struct method_change *change)
{
	change->caller = change->main_callee = 0;
	for (uint32_t other = 1; other < search->count; other++) {
		const struct method_totals *own = &search->totals[other];
		if (own->as_caller > MAX(search->totals[change->caller].as_caller, 0.5))
			change->caller = other;
		if (other != change->method &&
		    own->as_callee > MAX(search->totals[change->main_callee].as_callee, 0.5))
			change->main_callee = other;
	}
}

static struct method_change locate_change(struct search *search, uint32_t method)
{
	struct method_change change = {.pair = search->pair};
	for (int step = 0; method && step < MAX_DESCENTS; step++) {
		change.method = method;
		break_down(search, method);
		method = find_deeper(search, method);
	}
	find_neighbours(search, &change);

	/* A change in a library is attributed to its application caller, if that grew similarly. */
	const struct method_totals *caller = &search->totals[change.caller];
	if (change.caller && !call_tree_method(search->tree, change.method)->is_application &&
	    caller->as_caller >= MAJOR_PART &&
	    grows_comparably(caller, &search->totals[change.method], MIN_RELATIVE_GROWTH)) {
		change.method = change.caller;
		break_down(search, change.method);
		find_neighbours(search, &change);
	}
	return change;
}

static void measure_change(const struct search *search, double whole, struct method_change *change)
{
	const struct method_totals *own = &search->totals[change->method];
	double *levels = change->levels, rise = estimate_pair_change(&own->estimates);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		levels[side] = level_of(own, side) < whole * 1e-9 ? 0 : level_of(own, side);
	change->margin =
		Z_95 * noise_standard_error(&own->estimates, search->pair->sample_weights) +
		profile_pair_bias(search->pair, &own->estimates);
	change->share = fabs(rise) / whole;
	change->is_remainder = fabs(own->explained_change) > fabs(rise) * MIN_GROWTH;
	change->is_in_vm = own->in_java[SIDE_BEFORE] + own->in_java[SIDE_AFTER] <
			   (levels[SIDE_BEFORE] + levels[SIDE_AFTER]) / 2;
	if (rise > 0 && !change->is_in_vm)
		change->severity = change->share >= CRITICAL_SHARE && rise >= levels[SIDE_BEFORE]
					   ? SEVERITY_CRITICAL
					   : SEVERITY_WARNING;
}

/* Removes the stacks of the method from the last break_down from all totals. */
static void mark_explained(struct search *search)
{
	const struct stack_estimates *entry;
	for (uint32_t i = 0; (entry = table_row(&search->pair->entries, i)); i++) {
		if (search->is_explained[i] || !search->outermost[entry->node])
			continue;
		search->is_explained[i] = true;
		add_stack(search, entry, -1);
	}
}

/* Marks all stacks as unexplained. Returns how many methods are large enough to be tested. */
static uint64_t reset_totals(struct search *search)
{
	memset(search->totals, 0, search->count * sizeof *search->totals);
	memset(search->is_explained, 0, search->pair->entries.count * sizeof(bool));
	memset(search->in_java, 0, sizeof search->in_java);
	const struct stack_estimates *entry;
	for (uint32_t i = 0; (entry = table_row(&search->pair->entries, i)); i++)
		search->has_java |= call_tree_node(search->tree, entry->node)->has_java;
	for (uint32_t i = 0; (entry = table_row(&search->pair->entries, i)); i++)
		add_stack(search, entry, 1);
	uint64_t tests = 0;
	for (const struct method_totals *at = search->totals; at < search->totals + search->count;
	     at++)
		tests += MAX(level_of(at, SIDE_BEFORE), level_of(at, SIDE_AFTER)) >=
			 search->min_change;
	return tests;
}

/*
 * Solves rise = threshold * standard error for a method with 10% of the profile, assuming
 * independent samples.
 */
static double find_detectable(const struct search *search)
{
	const struct profile_pair *pair = search->pair;
	double level = pair->whole.sides[SIDE_BEFORE].level / 10;
	double z2 = search->threshold * search->threshold;
	double half =
		z2 * MAX(pair->sample_weights[SIDE_BEFORE], pair->sample_weights[SIDE_AFTER]) / 2;
	double rise = half + sqrt(half * half + z2 * level *
							(pair->sample_weights[SIDE_BEFORE] +
							 pair->sample_weights[SIDE_AFTER]));
	return level > 0 ? MAX(MAX(rise, search->min_change) / level, MIN_GROWTH) : 0;
}

static void list_changes(struct search *search, double whole, struct table *changes)
{
	for (uint32_t found = 0, method;
	     found < ATTRIBUTION_MAX_CHANGES && (method = find_best_candidate(search)); found++) {
		struct method_change change = locate_change(search, method);
		measure_change(search, whole, &change);
		table_append(changes, &change);
		mark_explained(search);
	}
}

int attribution_find_changes(const struct attribution_request *request, struct table *changes,
			     double *detectable, struct error *err)
{
	const struct call_tree *tree = request->tree;
	const struct profile_pair *pair = request->pair;
	AUTO_FREE struct method_totals *totals = calloc(tree->methods.count, sizeof *totals);
	AUTO_FREE bool *is_renamed = calloc(tree->methods.count, sizeof *is_renamed);
	AUTO_FREE uint32_t *outermost = calloc(tree->nodes.count, sizeof *outermost);
	AUTO_FREE bool *is_explained = calloc((size_t)pair->entries.count + 1, sizeof(bool));
	if (!totals || !is_renamed || !outermost || !is_explained)
		return error_no_memory(err);
	if (renames_find(tree, pair, is_renamed, err) < 0)
		return -1;
	struct search search = {tree,
				pair,
				totals,
				tree->methods.count,
				is_renamed,
				outermost,
				.is_explained = is_explained,
				.min_change =
					MAX(request->whole * MIN_SHARE, min_changes[pair->unit])};
	for (search.sign = 1; request->whole > 0 && search.sign >= -1; search.sign -= 2) {
		search.threshold = noise_threshold(request->probability, reset_totals(&search));
		*detectable = find_detectable(&search);
		list_changes(&search, request->whole, changes);
	}
	return changes->overflow ? error_no_memory(err) : 0;
}
