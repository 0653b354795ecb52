/*
 * One kind of profile from both captures, summed by stack, in a unit that does not depend on
 * duration or sampling rate.
 */
#ifndef JDIAG_ANALYSIS_DIFF_PROFILE_PAIR_H
#define JDIAG_ANALYSIS_DIFF_PROFILE_PAIR_H

#include "analysis/diff/call_tree.h"
#include "analysis/diff/noise.h"
#include "analysis/threads/thread_analysis.h"

/* Used in place of a profile kind when only thread dumps can be compared. */
#define PROFILE_PAIR_OF_DUMPS PROFILE_COUNT

enum level_unit {
	UNIT_SHARE,
	UNIT_CORES,
	UNIT_THREADS,
	UNIT_BYTE_RATE,
	UNIT_BYTES,
	UNIT_COUNT,
};

struct stack_estimates {
	uint32_t node; /* in the call tree */
	struct estimate_pair estimates;
};

struct profile_pair {
	enum profile_kind profile;
	enum level_unit unit;
	struct table entries; /* struct stack_estimates */
	struct estimate_pair whole;
	uint64_t samples[SIDE_COUNT];
	double sample_weights[SIDE_COUNT]; /* the mean level of one independent sample */
	double biases[SIDE_COUNT]; /* the level that the sampler may have given to the wrong code */
	double baseline;	   /* AFTER / BEFORE for unchanged code; not 1 only for shares */
	bool has_guessed_samples;  /* a file had weights, but no sample counts */
};

struct profile_pair_source {
	const struct thread_analysis *analysis;
	const struct call_tree *tree;
	const uint32_t *of_stack; /* from call_tree_add */
};

/* Both sources must have the profile. Call profile_pair_deinit even if this fails. */
int profile_pair_init(struct profile_pair *pair, enum profile_kind profile,
		      const struct profile_pair_source sources[SIDE_COUNT], bool with_idle,
		      struct error *err);
void profile_pair_deinit(struct profile_pair *pair);

/* How much of a change may come from the samplers' bias. It does not fall with more samples. */
double profile_pair_bias(const struct profile_pair *pair, const struct estimate_pair *estimates);

static inline bool profile_pair_is_of_walks(const struct profile_pair *pair)
{
	return pair->unit == UNIT_BYTES || pair->unit == UNIT_COUNT;
}

bool profile_has_timestamps(const struct model *model, enum profile_kind profile);

const char *profile_pair_name(const struct profile_pair *pair); /* "cpu", "dumps" */
const char *level_unit_name(enum level_unit unit);		/* "cores" */

#endif
