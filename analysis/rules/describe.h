/* Builds the evidence and the causes of findings. All texts last as long as the verdict. */
#ifndef JDIAG_ANALYSIS_RULES_DESCRIBE_H
#define JDIAG_ANALYSIS_RULES_DESCRIBE_H

#include "analysis/rules/rule.h"
#include "core/format.h"

PRINTF_LIKE(2) const char *rule_format(struct rule_context *ctx, const char *format, ...);
PRINTF_LIKE(3)
void add_evidence(struct rule_context *ctx, struct finding *finding, const char *format, ...);

/* Adds a line if the set's threads belong to a pool that has no free thread. */
void add_saturation_evidence(struct rule_context *ctx, struct finding *finding,
			     const struct activity_set *set);

/* Adds a line with the set's threads, stack and waits; and its call sites as causes. */
void add_set_evidence(struct rule_context *ctx, struct finding *finding,
		      const struct activity_set *set);

/* Adds the frame's method as a cause, unless it is in the JDK or in a known library. */
void add_cause(struct rule_context *ctx, struct finding *finding, stack_id frame);

/* The same for the frame and then its callers, until the causes are full. */
void add_causes(struct rule_context *ctx, struct finding *finding, stack_id frame);

/* "Cache.get" */
const char *describe_method(const struct rule_context *ctx, stack_id frame);

/* "Cache.get (Cache.java:7)". Adds the method to the finding's sites. */
const char *describe_frame(struct rule_context *ctx, struct finding *finding, stack_id frame);

/* "a < b < c", from near the leaf to at least `site`. Adds `site` to the finding's sites. */
const char *describe_stack(struct rule_context *ctx, struct finding *finding, stack_id stack,
			   stack_id site);

/* "Cache.get and 2 more methods"; and only the part " and 2 more methods". */
const char *describe_sites(struct rule_context *ctx, const struct activity_set *set);
const char *describe_other_sites(struct rule_context *ctx, const struct activity_set *set);

/* Without its package. */
const char *describe_class(const struct rule_context *ctx, string_id class);

/* "94%" */
const char *describe_share(struct rule_context *ctx, double part, double whole);

/* "16 threads" */
const char *describe_thread_count(struct rule_context *ctx, double threads);

/* "9 samples", or "9 stacks in thread dumps" */
const char *describe_samples(struct rule_context *ctx, uint64_t samples, bool is_from_dump);

/* "worker-N", with the quotes. */
const char *describe_pool(struct rule_context *ctx, const struct thread_pool *pool);

/* The name of the thread that has nearly all of the set's time, or else a count and an example. */
const char *describe_thread_names(struct rule_context *ctx, const struct activity_set *set);

/* How long the waits are, and how many samples show that. */
const char *describe_waits(struct rule_context *ctx, const struct activity_set *set);

/* "Waiting for a lock" */
const char *describe_activity(const struct stack_info *info);

#endif
