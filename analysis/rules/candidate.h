/*
 * A candidate is a finding as a rule returns it, before merging. It lists the thread time that is
 * its evidence and the thread time that it explains, so that the merge step can drop duplicates.
 */
#ifndef JDIAG_ANALYSIS_RULES_CANDIDATE_H
#define JDIAG_ANALYSIS_RULES_CANDIDATE_H

#include "analysis/finding.h"
#include "analysis/threads/activity_set.h"

#define CANDIDATE_MAX_DEPENDENCIES 2
#define AUTO_CANDIDATES __attribute__((cleanup(candidates_deinit)))

struct verdict_rule;

enum share_source {
	SHARE_FROM_RULE,	   /* the rule has set the share, or there is none */
	SHARE_FROM_EXPLAINED_TIME, /* what it explains and no earlier finding does */
	SHARE_FROM_DEPENDENCY,	   /* what no earlier finding explains of its first dependency */
};

/* If earlier findings explain more than `max_explained` threads of these, it is their symptom. */
struct dependency {
	struct table activities; /* uint32_t: rows of the analysis' activities */
	double max_explained;
};

struct thread_in_group {
	uint32_t thread_index;
	uint32_t group;
};

struct candidate {
	struct finding finding;
	const struct verdict_rule *rule;      /* that returned it */
	const struct verdict_rule *kind_rule; /* that defines its kind: usually the same */

	struct dependency dependencies[CANDIDATE_MAX_DEPENDENCIES];
	size_t dependency_count;
	struct table explains; /* struct thread_in_group */
	enum share_source share_source;

	/* For the relations in verdict/merge.c. */
	size_t first_merged_evidence;	  /* merged into another finding, it adds these lines */
	enum severity secondary_severity; /* its highest severity beside a more important finding */

	bool is_dropped; /* set by the merge step */
};

struct candidate candidate_of(const struct verdict_rule *rule, const struct finding *finding);
void candidate_deinit(struct candidate *candidate);

/* A table of struct candidate, which owns them. */
struct table candidates_empty(void);
void candidates_deinit(struct table *candidates);

/* Whether one of the calls below ran out of memory. */
bool candidate_is_incomplete(const struct candidate *candidate);

/* It is dropped unless so many threads of the set are left unexplained. Not for blocker edges. */
void candidate_depend_on_threads(struct candidate *candidate, const struct activity_set *set,
				 double min_unexplained);

/* It is dropped if earlier findings explain more than half of the set. */
void candidate_depend_on(struct candidate *candidate, const struct activity_set *set);

/* It explains the time of the set's threads in the set's groups, and all who wait for them. */
void candidate_explain(struct candidate *candidate, const struct activity_set *set);

/*
 * For a finding about threads that wait or compute: it explains the set, takes its numbers from the
 * set, and gets the working time that it explains as its share.
 */
void candidate_set_subject(struct candidate *candidate, const struct activity_set *set);

/* Only takes the numbers. */
void candidate_set_numbers(struct candidate *candidate, const struct activity_set *set);

#endif
