/*
 * A profile summed by stack and by call site. The call site is the innermost application frame, or
 * else the innermost Java frame.
 */
#ifndef JDIAG_ANALYSIS_RULES_SITE_PROFILE_H
#define JDIAG_ANALYSIS_RULES_SITE_PROFILE_H

#include "analysis/threads/thread_analysis.h"

struct weighted_stack {
	stack_id stack;
	string_id subject;
	struct stack_info info;
	double weight;
	uint64_t samples;
};

struct site_profile {
	const struct classifier *classifier;
	struct table stacks; /* only those with Java frames */
	double weight;
	uint64_t samples;
};

/* The totals of the stacks that pass a filter. */
struct site_total {
	double weight; /* of all these stacks */
	uint64_t samples;
	double site_weight;		       /* of those at the heaviest site */
	const struct weighted_stack *heaviest; /* at that site; NULL if there are none */
};

typedef bool site_filter(const struct classifier *classifier, const struct weighted_stack *stack,
			 uint64_t wanted);

struct site_profile site_profile_of(const struct classifier *classifier);
void site_profile_deinit(struct site_profile *profile);

void site_profile_add(struct site_profile *profile, stack_id stack, string_id subject,
		      double weight, uint64_t samples);

/* A NULL `test` passes every stack. `wanted` is passed to it. */
struct site_total site_profile_total(const struct site_profile *profile, site_filter *test,
				     uint64_t wanted);

/* Each comment says what `wanted` is. */
site_filter filter_at_site;	  /* the method_id of the call site */
site_filter filter_work_category; /* one of WORK_CATEGORY_ROLES */
site_filter filter_inner_role;	  /* a role of a frame from the leaf to the site */
site_filter filter_under_method;  /* a method_id anywhere in the stack */
site_filter filter_under_frame;	  /* a frame_id anywhere in the stack */

#endif
