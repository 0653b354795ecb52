/* A sampled level, and how far chance alone could move it. docs/diff.md explains the test. */
#ifndef JDIAG_ANALYSIS_DIFF_NOISE_H
#define JDIAG_ANALYSIS_DIFF_NOISE_H

#include <stdint.h>

#define NOISE_SLICES 16

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

/* In cores, threads, bytes a second, or as a share. Amounts can be added and subtracted. */
struct estimate {
	double level;
	double variance;	    /* if its draws were independent */
	float slices[NOISE_SLICES]; /* the part of the level from each stretch of the capture */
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

/* The standard error of the change. `quanta` are what one draw weighs on each side. */
double noise_standard_error(const struct estimate_pair *estimates,
			    const double sample_weights[SIDE_COUNT]);

/* The standard errors that chance exceeds, in any of so many tests, only with this probability. */
double noise_threshold(double probability, uint64_t tests);

#endif
