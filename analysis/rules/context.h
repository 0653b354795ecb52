/* What the rules share while a verdict is made. */
#ifndef JDIAG_ANALYSIS_RULES_CONTEXT_H
#define JDIAG_ANALYSIS_RULES_CONTEXT_H

#include "analysis/rules/site_profile.h"
#include "analysis/threads/activity_set.h"
#include "analysis/verdict/verdict.h"

/* The kinds that one rule asks about another's. */
#define KIND_CHURN "allocation-churn"
#define KIND_GC "gc-pressure"
#define KIND_HOT_CODE "hot-code"
#define KIND_LEAK "memory-leak"
#define KIND_SAFEPOINT "safepoint-stall"
#define KIND_STOPPED "stopped"
#define KIND_THREAD_GROWTH "thread-growth"

/* Only so many of the heaviest groups can matter. */
#define GROUPS_EXAMINED 24

struct rule_context {
	struct verdict *verdict;
	struct thread_analysis *analysis;
	const struct classifier *classifier;
	const struct model *model;
	struct check *check; /* of the rule at work: to be marked if another's finding has it */

	struct site_profile running; /* in cores: from CPU samples, or else from the study */
	struct site_profile allocating;
	double gc_cores;
	method_id last_place; /* for the next evidence, or 0: see phrases.h */
	struct finding spare; /* takes what there is no room for */
	bool lacks_memory;
};

/* A failed one must be deinitialised too. */
int inquiry_init(struct rule_context *ctx, struct verdict *verdict, struct error *err);
void inquiry_deinit(struct rule_context *ctx);

/* The group of that rank by burden, or NULL past GROUPS_EXAMINED. Its index goes to `index`. */
const struct activity_group *inquiry_group(const struct rule_context *ctx, uint32_t rank,
					   uint32_t *index);

/* Whether so many threads are a large part of the work, and were seen often enough to say so. */
bool rule_is_significant(const struct rule_context *ctx, double threads, uint64_t samples);

bool inquiry_is_collecting(const struct rule_context *ctx);

/* The first warning or worse of that kind, or NULL. */
struct finding *inquiry_find(const struct rule_context *ctx, const char *kind);

/* Never NULL. */
struct finding *inquiry_report(struct rule_context *ctx, const char *kind, enum severity severity,
			       const char *title, const char *next);

/* Sets the share of working time. A warning that has most of it becomes critical. */
void inquiry_weigh(struct rule_context *ctx, struct finding *finding, double threads);

/* The margin of a share that rests on so many independent observations. */
double inquiry_margin(double share, uint64_t observations);

#endif
