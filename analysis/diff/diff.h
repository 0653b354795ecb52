/* What changed from one capture to another: a pure function of their verdicts. */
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

/* A warning or worse of either verdict. */
struct finding_change {
	const struct finding *finding; /* as it is after, unless it is gone */
	enum finding_status status;
	enum severity severity; /* of the change */
};

struct diff_request {
	const struct verdict *verdicts[SIDE_COUNT];
	enum profile_kind profile; /* PROFILE_COUNT for the usual ones that both have */
	bool with_idle;
};

struct diff {
	const struct verdict *verdicts[SIDE_COUNT];
	struct call_tree tree;
	struct profile_pair pairs[PROFILE_COUNT]; /* at most four, and that of the dumps */
	double detectable[PROFILE_COUNT]; /* by ledger: see attribution_find_changes; 0 if not known
					   */
	size_t pair_count;
	const char *skip_reasons[PROFILE_COUNT]; /* by profile: why it was not compared, or NULL */

	struct table changes; /* struct method_change, largest first */
	struct metric_change metrics[METRIC_CHANGES_MAX];
	size_t metric_count;
	struct finding_change findings[2 * VERDICT_MAX_FINDINGS];
	size_t finding_count;
	enum severity severity; /* the worst of all three */
};

/*
 * Borrows the verdicts. ERROR_UNSUPPORTED if they have no stacks of one kind to compare. A zeroed
 * or failed one may be deinitialised. Not to be moved.
 */
int diff_init(struct diff *diff, const struct diff_request *request, struct error *err);
void diff_deinit(struct diff *diff);

const char *finding_status_name(enum finding_status status); /* "new" */

#endif
