/* One profile's weight by stack, and summed up at each stack's site. */
#ifndef JDIAG_ANALYSIS_RULES_SITE_PROFILE_H
#define JDIAG_ANALYSIS_RULES_SITE_PROFILE_H

#include "analysis/threads/thread_analysis.h"

struct weighed_stack {
	stack_id stack;
	string_id subject;
	struct stance stance;
	double weight;
	uint64_t samples;
};

struct spots {
	const struct cast *cast;
	struct table stacks; /* only those with Java frames */
	double weight;
	uint64_t samples;
};

/* The stacks that pass a test, by site. */
struct spot {
	double weight; /* of them all */
	uint64_t samples;
	double site_weight;		      /* of those at the heaviest site */
	const struct weighed_stack *heaviest; /* at that site; NULL if there are none */
};

typedef bool spot_test(const struct cast *cast, const struct weighed_stack *stack, uint32_t wanted);

struct spots spots_of(const struct cast *cast);
void spots_deinit(struct spots *spots);

void spots_add(struct spots *spots, stack_id stack, string_id subject, double weight,
	       uint64_t samples);

/* A `test` of NULL passes everything. */
struct spot spots_find(const struct spots *spots, spot_test *test, uint32_t wanted);

spot_test spot_is_at;		/* the site's method_id */
spot_test spot_is_about;	/* the topic */
spot_test spot_is_below_role;	/* a role of a frame from the leaf to the site */
spot_test spot_is_under_method; /* anywhere in the stack */
spot_test spot_is_under_frame;	/* likewise, with its line */

#endif
