/*
 * Where the changes of a ledger start. The method that changed most surely is moved to the place
 * that explains it best, its stacks are set aside, and the rest is tested again. So neither its
 * callers nor what it calls are listed for the same change. Rises and falls are sought apart.
 */
#ifndef JDIAG_ANALYSIS_DIFF_ORIGINS_H
#define JDIAG_ANALYSIS_DIFF_ORIGINS_H

#include "analysis/diff/ledger.h"
#include "analysis/finding.h"

#define ORIGINS_MAX_CHANGES 20 /* of one profile, in each direction */

/* Methods are rows of the callees, and 0 is none. */
struct change {
	const struct ledger *ledger;
	uint32_t method;
	uint32_t caller; /* the application's nearest, if one has most of the change */
	uint32_t within; /* the method that it calls, if one has most of it */
	double levels[SIDE_COUNT];
	double margin; /* of their difference, at 95% confidence */
	double share;  /* that difference, as a part of the whole */
	bool is_rest;  /* the levels are without stacks that another change has */
	bool is_in_vm; /* in threads with no Java code, such as the JIT's and the collector's */
	enum severity severity;
};

static inline bool change_is_rise(const struct change *change)
{
	return change->levels[SIDE_AFTER] > change->levels[SIDE_BEFORE];
}

struct origins_request {
	const struct calls *calls;
	const struct ledger *ledger;
	double whole;	    /* what shares are of */
	double probability; /* of listing anything by chance */
};

/* Appends to a table of struct change. `detectable` gets the least rise of a tenth that shows. */
int origins_find(const struct origins_request *request, struct table *changes, double *detectable,
		 struct error *err);

#endif
