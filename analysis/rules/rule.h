/*
 * A rule looks for one kind of fault in a thread analysis, and returns candidate findings. It
 * changes nothing and cannot see what other rules return, so it reports a symptom just as it
 * reports a cause. verdict/merge.h then decides which candidates become findings.
 *
 * To add a rule, define a `struct verdict_rule` in a file of this directory, add its name to
 * rule_list.h, and put its thresholds in analysis/thresholds.h.
 */
#ifndef JDIAG_ANALYSIS_RULES_RULE_H
#define JDIAG_ANALYSIS_RULES_RULE_H

#include "analysis/memory/account.h"
#include "analysis/memory/retainers.h"
#include "analysis/rules/candidate.h"
#include "analysis/rules/rule_list.h"
#include "analysis/rules/site_profile.h"
#include "analysis/thresholds.h"

#define AUTO_RULE_CONTEXT __attribute__((cleanup(rule_context_deinit)))

struct rule_context;

struct verdict_rule {
	const char *kind;	   /* of its findings: a value in the JSON, so it never changes */
	enum profile_kind profile; /* the one that shows its findings best */

	/* Its name in "Found no sign of" and in the JSON. Rules can share one. NULL for none. */
	const char *check;
	/* One of preconditions.h. The rule is applied even so, as partial data can be enough. */
	const char *(*unavailable_reason)(const struct rule_context *ctx);
	bool is_about_memory; /* otherwise a capture of only memory does not miss its check */

	void (*apply)(struct rule_context *ctx);

	/* For the merge step. */
	bool only_without_warnings; /* its notes are dropped if an earlier rule has a warning */
	size_t max_findings;	    /* 0 for no limit */
};

/* The input of all rules, and the output of the one that is being applied. */
struct rule_context {
	const struct thread_analysis *analysis;
	const struct classifier *classifier;
	const struct model *model;
	const struct jvm_metrics *metrics;
	struct site_profile running;	/* cores: from CPU samples, or else from running threads */
	struct site_profile allocating; /* bytes */
	double gc_cores;
	struct memory_account memory;
	struct retainers retainers;

	struct strings *texts;
	const struct verdict_rule *rule;
	struct table candidates;
	struct candidate discarded; /* what rule_report returns if there is no memory */
	bool is_out_of_memory;
};

/*
 * Borrows `analysis`, and `texts` for the findings' texts. A failed one must be deinitialised too.
 */
int rule_context_init(struct rule_context *ctx, const struct thread_analysis *analysis,
		      struct strings *texts, struct error *err);
void rule_context_deinit(struct rule_context *ctx);

/* Applies one rule, and appends what it returns to `candidates`, which then owns them. */
int rule_apply(const struct verdict_rule *rule, struct rule_context *ctx, struct table *candidates,
	       struct error *err);

/* Starts a candidate of the rule's kind. Never NULL; the pointer lasts until the next call. */
struct candidate *rule_report(struct rule_context *ctx, enum severity severity, const char *title,
			      const char *next);

/* The same, for a fault that turns out to be of the kind that another rule defines. */
struct candidate *rule_report_as(struct rule_context *ctx, const struct verdict_rule *kind_rule,
				 enum severity severity, const char *title, const char *next);

/* The group with that rank by inclusive time, and its index. NULL from MAX_GROUPS_EXAMINED on. */
const struct activity_group *rule_ranked_group(const struct rule_context *ctx, uint32_t rank,
					       uint32_t *index);

/* The fewest threads that are a large part of the working time. */
double rule_significant_threads(const struct rule_context *ctx);

/* Whether so many threads are a large part of the working time, and have enough samples. */
bool rule_is_significant(const struct rule_context *ctx, double threads, uint64_t samples);

/* Whether garbage collection takes much of the time or of the CPU. */
bool rule_is_gc_busy(const struct rule_context *ctx);

#endif
