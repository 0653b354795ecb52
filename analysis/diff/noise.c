#include "analysis/diff/noise.h"

#include <math.h>
#include <sys/param.h>

#define MAX_THRESHOLD 10.0
#define BISECTIONS 40

void estimate_pair_add(struct estimate_pair *sum, const struct estimate_pair *more, int sign)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct estimate *to = &sum->sides[side];
		const struct estimate *from = &more->sides[side];
		to->level = MAX(to->level + sign * from->level, 0);
		to->variance = MAX(to->variance + sign * from->variance, 0);
		for (int i = 0; i < NOISE_SLICES; i++)
			to->slices[i] += (float)sign * from->slices[i];
	}
}

/*
 * Bursts, and threads that wait together, make time slices vary more than independent samples
 * would. Each slice is compared with its neighbour and not with the mean, so that a fault which
 * starts during the capture does not count as noise.
 */
static double variance_of(const struct estimate *estimate)
{
	double squares = 0;
	for (int i = 1; i < NOISE_SLICES; i++) {
		double step = (double)estimate->slices[i] - (double)estimate->slices[i - 1];
		squares += step * step;
	}
	return MAX(estimate->variance, squares / (2 * (NOISE_SLICES - 1)) * NOISE_SLICES);
}

double noise_standard_error(const struct estimate_pair *estimates,
			    const double sample_weights[SIDE_COUNT])
{
	const struct estimate *before = &estimates->sides[SIDE_BEFORE],
			      *after = &estimates->sides[SIDE_AFTER];

	/*
	 * A side with few samples may have missed the method completely, which gives a variance of
	 * zero. So the variance is at least what it would be if nothing had changed.
	 */
	double if_unchanged = before->level * sample_weights[SIDE_AFTER] +
			      after->level * sample_weights[SIDE_BEFORE];
	return sqrt(MAX(variance_of(before) + variance_of(after), if_unchanged));
}

/* Bonferroni's bound, on both tails of the normal distribution. */
double noise_threshold(double probability, uint64_t tests)
{
	double low = 0, high = MAX_THRESHOLD;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		if (erfc(middle / M_SQRT2) * (double)MAX(tests, 1) > probability)
			low = middle;
		else
			high = middle;
	}
	return high;
}
