/*
 * Attributes the difference between two profiles to methods.
 *
 * The search takes the method with the clearest change, and moves up or down the call tree to the
 * method that explains that change best. It then removes that method's stacks and tests the rest
 * again, so callers and callees are not listed for the same change. Increases and decreases are
 * searched separately.
 */
#ifndef JDIAG_ANALYSIS_DIFF_ATTRIBUTION_H
#define JDIAG_ANALYSIS_DIFF_ATTRIBUTION_H

#include "analysis/diff/profile_pair.h"
#include "analysis/finding.h"

#define ATTRIBUTION_MAX_CHANGES 20 /* for each profile and direction */

/* Methods are indexes into the call tree's methods; 0 means none. */
struct method_change {
	const struct profile_pair *pair;
	uint32_t method;
	uint32_t caller;      /* The nearest application caller that has most of the change. */
	uint32_t main_callee; /* the direct callee that has most of the change */
	double levels[SIDE_COUNT];
	double margin;	   /* margin of error of the difference, at 95% confidence */
	double share;	   /* the difference, as a share of the whole profile */
	bool is_remainder; /* the levels exclude stacks that another change explains */
	bool is_in_vm;	   /* in threads without Java frames, such as JIT and GC threads */
	enum severity severity;

	/* For a heap walk, `method` is the field that keeps the objects, and these say more. */
	const char *retainer; /* its path, as text; NULL in another profile */
	const char *resource; /* the kind; NULL for the heap */
	int64_t resource_bytes[SIDE_COUNT];
};

static inline bool method_change_is_rise(const struct method_change *change)
{
	return change->levels[SIDE_AFTER] > change->levels[SIDE_BEFORE];
}

struct attribution_request {
	const struct call_tree *tree;
	const struct profile_pair *pair;
	double whole;	    /* the level that a share of 1 stands for */
	double probability; /* the accepted probability of a false alarm */
};

/*
 * Appends struct method_change rows to `changes`. Sets `detectable` to the smallest relative
 * increase that the test would find in a method with 10% of the profile.
 */
int attribution_find_changes(const struct attribution_request *request, struct table *changes,
			     double *detectable, struct error *err);

#endif
