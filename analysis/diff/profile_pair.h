/* One profile of both captures, by stack, in a unit that is free of duration and sampling rate. */
#ifndef JDIAG_ANALYSIS_DIFF_PROFILE_PAIR_H
#define JDIAG_ANALYSIS_DIFF_PROFILE_PAIR_H

#include "analysis/diff/call_tree.h"
#include "analysis/diff/noise.h"
#include "analysis/threads/thread_analysis.h"

/* Stands for a profile where there are only thread dumps to compare. */
#define PROFILE_PAIR_OF_DUMPS PROFILE_COUNT

enum level_unit {
	UNIT_SHARE,
	UNIT_CORES,
	UNIT_THREADS,
	UNIT_BYTE_RATE,
};

struct stack_estimates {
	uint32_t node; /* in the calls */
	struct estimate_pair estimates;
};

struct profile_pair {
	enum profile_kind profile;
	enum level_unit unit;
	struct table entries;
	struct estimate_pair whole;
	uint64_t samples[SIDE_COUNT];
	double sample_weights[SIDE_COUNT];
	double baseline; /* after over before, for code that has not changed; 1 but for shares */
	bool has_guessed_samples; /* a file gave amounts, and not the number of samples */
};

struct profile_pair_source {
	const struct thread_analysis *analysis;
	const struct call_tree *tree;
	const uint32_t *of_stack;
};

/* Both sources have the profile. A failed one must be deinitialised too. */
int profile_pair_init(struct profile_pair *pair, enum profile_kind profile,
		      const struct profile_pair_source sources[SIDE_COUNT], bool with_idle,
		      struct error *err);
void profile_pair_deinit(struct profile_pair *pair);

/* Whether the profile says when its samples were taken. */
bool profile_has_timestamps(const struct model *model, enum profile_kind profile);

const char *profile_pair_name(const struct profile_pair *pair); /* "cpu", "dumps" */
const char *level_unit_name(enum level_unit unit);		/* "cores" */

#endif
