/*
 * The words of findings. The texts last as long as the verdict. say_place and say_trail leave their
 * method in the inquiry, and the next give_evidence makes it a site of its finding: so use them
 * only for evidence, and once in a line.
 */
#ifndef JDIAG_ANALYSIS_RULES_DESCRIBE_H
#define JDIAG_ANALYSIS_RULES_DESCRIBE_H

#include "analysis/rules/context.h"
#include "core/format.h"

PRINTF_LIKE(2) const char *say(struct rule_context *ctx, const char *format, ...);
PRINTF_LIKE(3)
void give_evidence(struct rule_context *ctx, struct finding *finding, const char *format, ...);

/* Adds the frame's method, if it is the application's; and the nearest ones from it outwards. */
void name_cause(struct rule_context *ctx, struct finding *finding, stack_id frame);
void name_causes(struct rule_context *ctx, struct finding *finding, stack_id frame);

/* The party's sites if it has several, and otherwise the callers of its one. */
void name_sites(struct rule_context *ctx, struct finding *finding, const struct activity_set *set);

/* "A.b and 2 more methods"; and only its " and 2 more methods". */
const char *say_sites(struct rule_context *ctx, const struct activity_set *set);
const char *say_others(struct rule_context *ctx, const struct activity_set *set);

const char *say_method(const struct rule_context *ctx, stack_id frame); /* "Cache.get" */
const char *say_place(struct rule_context *ctx, stack_id frame);	/* with "(Cache.java:7)" */
const char *say_class(const struct rule_context *ctx, string_id class); /* without its package */
const char *say_trail(struct rule_context *ctx, stack_id stack, stack_id site); /* "a < b < c" */
const char *say_share(struct rule_context *ctx, double part, double whole);	/* "94%" */
const char *say_threads(struct rule_context *ctx, double threads);		/* "16 threads" */
const char *say_pool(struct rule_context *ctx,
		     const struct thread_pool *pool); /* "worker-N", quoted */
const char *say_who(struct rule_context *ctx, const struct activity_set *set);
const char *say_waits(struct rule_context *ctx,
		      const struct activity_set *set); /* how long, how sure */

/* Says so if the party's threads are of a pool that has none to spare. */
void mention_saturation(struct rule_context *ctx, struct finding *finding,
			const struct activity_set *set);

#endif
