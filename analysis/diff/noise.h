/*
 * Sampling error of a profile's levels, and the significance test. A level is a rate in cores,
 * threads or bytes per second, or a share. docs/diff.md explains the test.
 */
#ifndef JDIAG_ANALYSIS_DIFF_NOISE_H
#define JDIAG_ANALYSIS_DIFF_NOISE_H

#include <stdint.h>

#define NOISE_SLICES 16

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

/* A level with what is needed to compute its error. Estimates can be added and subtracted. */
struct estimate {
	double level;
	double variance;	    /* assuming independent samples */
	float slices[NOISE_SLICES]; /* the part of the level from each time slice */
};

struct estimate_pair {
	struct estimate sides[SIDE_COUNT];
};

/* `sign` is 1 or -1. */
void estimate_pair_add(struct estimate_pair *sum, const struct estimate_pair *more, int sign);

static inline double estimate_pair_change(const struct estimate_pair *estimates)
{
	return estimates->sides[SIDE_AFTER].level - estimates->sides[SIDE_BEFORE].level;
}

/* The standard error of the change. `sample_weights` has the level of one sample on each side. */
double noise_standard_error(const struct estimate_pair *estimates,
			    const double sample_weights[SIDE_COUNT]);

/*
 * The number of standard errors that chance exceeds in any of `tests` tests with this probability.
 */
double noise_threshold(double probability, uint64_t tests);

#endif
