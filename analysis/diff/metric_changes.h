/* Compares metrics of the whole JVM, such as CPU use and thread count, by fixed thresholds. */
#ifndef JDIAG_ANALYSIS_DIFF_METRIC_CHANGES_H
#define JDIAG_ANALYSIS_DIFF_METRIC_CHANGES_H

#include "analysis/diff/profile_pair.h"
#include "analysis/finding.h"

#define METRIC_CHANGES_MAX 8

struct metric_change {
	const char *key; /* in the JSON */
	const char *label;
	enum level_unit unit;
	double levels[SIDE_COUNT];
	bool has_changed;
	enum severity severity;
};

/* Fills in the metrics that both captures have, and returns how many there are. */
size_t metric_changes_find(const struct thread_analysis *const analyses[SIDE_COUNT],
			   struct metric_change metrics[METRIC_CHANGES_MAX]);

#endif
