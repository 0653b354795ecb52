/* Figures of the JVM as a whole, before and after. They are judged by fixed thresholds. */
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

/* Fills in those that both sides know, and returns their number. */
size_t metric_changes_find(const struct thread_analysis *const studies[SIDE_COUNT],
			   struct metric_change metrics[METRIC_CHANGES_MAX]);

#endif
