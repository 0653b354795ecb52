/*
 * Compares two captures: their profiles method by method, their JVM metrics and their findings. It
 * is a pure function of the two verdicts. docs/diff.md describes the statistical tests.
 */
#ifndef JDIAG_ANALYSIS_DIFF_DIFF_H
#define JDIAG_ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/attribution.h"
#include "analysis/diff/metric_changes.h"
#include "analysis/verdict/verdict.h"

#define AUTO_DIFF __attribute__((cleanup(diff_deinit)))

enum finding_status {
	FINDING_STATUS_NEW,
	FINDING_STATUS_WORSE,
	FINDING_STATUS_SAME,
	FINDING_STATUS_GONE,
};

/* A warning or critical finding of either verdict. */
struct finding_change {
	const struct finding *finding; /* from AFTER; from BEFORE if it is gone */
	enum finding_status status;
	enum severity severity; /* of the change */
};

struct diff_request {
	const struct verdict *verdicts[SIDE_COUNT];
	enum profile_kind profile; /* PROFILE_COUNT for the default profiles */
	bool with_idle;
};

struct diff {
	const struct verdict *verdicts[SIDE_COUNT];
	struct call_tree tree;
	struct profile_pair pairs[PROFILE_COUNT]; /* the compared profiles, or the thread dumps */
	double detectable[PROFILE_COUNT];	  /* by pair: see attribution.h; 0 if unknown */
	size_t pair_count;
	const char *skip_reasons[PROFILE_COUNT]; /* by profile: why it was not compared, or NULL */

	struct table changes; /* struct method_change, largest first */
	struct strings texts; /* of the changes */
	struct metric_change metrics[METRIC_CHANGES_MAX];
	size_t metric_count;
	struct finding_change findings[2 * VERDICT_MAX_FINDINGS];
	size_t finding_count;
	enum severity severity; /* the worst among changes, metrics and findings */
};

/*
 * Borrows the verdicts. Fails with ERROR_UNSUPPORTED if they have nothing in common to compare. The
 * struct points into itself, so do not move it. diff_deinit accepts a zeroed or failed one.
 */
int diff_init(struct diff *diff, const struct diff_request *request, struct error *err);
void diff_deinit(struct diff *diff);

const char *finding_status_name(enum finding_status status); /* "new" */

#endif
