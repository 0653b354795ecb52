/* How a time series has changed within a view. All functions are pure. */
#ifndef JDIAG_ANALYSIS_MEMORY_TREND_H
#define JDIAG_ANALYSIS_MEMORY_TREND_H

#include "analysis/view.h"

/* All is 0 for a series with no points, and the rates are 0 for one with a single point. */
struct trend {
	uint32_t points;
	int64_t last_ns; /* the time of the last point */
	double seconds;	 /* from the first point to the last */
	double first, last, highest;

	/* The slope of the least-squares line. Those of parts add up to that of their sum. */
	double per_second;

	/*
	 * Growth that lasts. Take the lowest value in each third of the time: this is the smaller
	 * of the two rises between them, or 0. One step up and a sawtooth both give 0.
	 */
	double lasting_per_second;
};

struct trend trend_of(const struct view *view, enum metric_id metric);

/* The same for the sum of the series `first` to `last`, whose points have the same times. */
struct trend trend_of_sum(const struct view *view, enum metric_id first, enum metric_id last);

/* The same for the sum of any such series, each multiplied by its weight. */
struct trend trend_of_weighted(const struct view *view, const int8_t weights[METRIC_COUNT]);

#endif
