/*
 * The words of findings. The texts last as long as the verdict. say_place and say_trail leave their
 * method in the inquiry, and the next give_evidence makes it a site of its finding: so use them
 * only for evidence, and once in a line.
 */
#ifndef JDIAG_ANALYSIS_RULES_DESCRIBE_H
#define JDIAG_ANALYSIS_RULES_DESCRIBE_H

#include "analysis/rules/context.h"
#include "core/format.h"

PRINTF_LIKE(2) const char *say(struct inquiry *inquiry, const char *format, ...);
PRINTF_LIKE(3)
void give_evidence(struct inquiry *inquiry, struct finding *finding, const char *format, ...);

/* Adds the frame's method, if it is the application's; and the nearest ones from it outwards. */
void name_cause(struct inquiry *inquiry, struct finding *finding, stack_id frame);
void name_causes(struct inquiry *inquiry, struct finding *finding, stack_id frame);

/* The party's sites if it has several, and otherwise the callers of its one. */
void name_sites(struct inquiry *inquiry, struct finding *finding, const struct party *party);

/* "A.b and 2 more methods"; and only its " and 2 more methods". */
const char *say_sites(struct inquiry *inquiry, const struct party *party);
const char *say_others(struct inquiry *inquiry, const struct party *party);

const char *say_method(const struct inquiry *inquiry, stack_id frame); /* "Cache.get" */
const char *say_place(struct inquiry *inquiry, stack_id frame);	       /* with "(Cache.java:7)" */
const char *say_class(const struct inquiry *inquiry, string_id class); /* without its package */
const char *say_trail(struct inquiry *inquiry, stack_id stack, stack_id site); /* "a < b < c" */
const char *say_share(struct inquiry *inquiry, double part, double whole);     /* "94%" */
const char *say_threads(struct inquiry *inquiry, double threads);	       /* "16 threads" */
const char *say_pool(struct inquiry *inquiry, const struct pool *pool); /* "worker-N", quoted */
const char *say_who(struct inquiry *inquiry, const struct party *party);
const char *say_waits(struct inquiry *inquiry, const struct party *party); /* how long, how sure */

/* Says so if the party's threads are of a pool that has none to spare. */
void mention_saturation(struct inquiry *inquiry, struct finding *finding,
			const struct party *party);

#endif
