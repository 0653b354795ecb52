/* The sampled objects that were allocated during the capture and survived garbage collection. */
#ifndef JDIAG_ANALYSIS_RULES_SURVIVORS_H
#define JDIAG_ANALYSIS_RULES_SURVIVORS_H

#include "analysis/rules/memory_owner.h"

/* The method whose objects keep surviving. `stack` is 0 if there is none. */
struct survivors {
	double tested_seconds; /* in which the allocations were followed by a collection */

	/* Its line with the most surviving bytes. */
	stack_id stack;
	string_id class;
	double line_bytes;
	uint64_t line_samples;

	/* All of its lines. */
	double bytes;
	uint64_t samples;
	double bytes_per_second;

	double early_bytes; /* of any method: those from the first half of the tested time */
};

/* With a retainer, it looks only at objects that this may keep. */
struct survivors find_survivors(const struct rule_context *ctx, const struct retainer *retainer);

#endif
