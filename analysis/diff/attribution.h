/*
 * Where the changes of a ledger start. The method that changed most surely is moved to the place
 * that explains it best, its stacks are set aside, and the rest is tested again. So neither its
 * callers nor what it calls are listed for the same change. Rises and falls are sought apart.
 */
#ifndef JDIAG_ANALYSIS_DIFF_ATTRIBUTION_H
#define JDIAG_ANALYSIS_DIFF_ATTRIBUTION_H

#include "analysis/diff/profile_pair.h"
#include "analysis/finding.h"

#define ATTRIBUTION_MAX_CHANGES 20 /* of one profile, in each direction */

/* Methods are rows of the callees, and 0 is none. */
struct method_change {
	const struct profile_pair *pair;
	uint32_t method;
	uint32_t caller;      /* the application's nearest, if one has most of the change */
	uint32_t main_callee; /* the method that it calls, if one has most of it */
	double levels[SIDE_COUNT];
	double margin;	   /* of their difference, at 95% confidence */
	double share;	   /* that difference, as a part of the whole */
	bool is_remainder; /* the levels are without stacks that another change has */
	bool is_in_vm;	   /* in threads with no Java code, such as the JIT's and the collector's */
	enum severity severity;
};

static inline bool method_change_is_rise(const struct method_change *change)
{
	return change->levels[SIDE_AFTER] > change->levels[SIDE_BEFORE];
}

struct attribution_request {
	const struct call_tree *tree;
	const struct profile_pair *pair;
	double whole;	    /* what shares are of */
	double probability; /* of listing anything by chance */
};

/* Appends to a table of struct method_change. `detectable` gets the least rise of a tenth that
 * shows. */
int attribution_find_changes(const struct attribution_request *request, struct table *changes,
			     double *detectable, struct error *err);

#endif
