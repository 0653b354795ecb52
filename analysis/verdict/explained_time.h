/*
 * The working time that findings have explained so far. Each activity is explained by at most one
 * finding, so the shares of working time in a verdict never add up to more than the whole.
 */
#ifndef JDIAG_ANALYSIS_VERDICT_EXPLAINED_TIME_H
#define JDIAG_ANALYSIS_VERDICT_EXPLAINED_TIME_H

#include "analysis/rules/candidate.h"

#define AUTO_EXPLAINED_TIME __attribute__((cleanup(explained_time_deinit)))

struct explained_time {
	const struct thread_analysis *analysis;
	bool *is_explained;	 /* by activity */
	double *threads;	 /* by group: how much of it is explained */
	double *blocked_threads; /* by group: how much of it waits for explained groups */
};

/* Borrows the analysis. A zeroed or failed one may be deinitialised. */
int explained_time_init(struct explained_time *explained, const struct thread_analysis *analysis,
			struct error *err);
void explained_time_deinit(struct explained_time *explained);

/*
 * Marks what the candidate explains, and then every group that mostly waits for what is marked.
 * Returns the threads that were not marked before.
 */
double explained_time_add(struct explained_time *explained, const struct candidate *candidate);

/* The threads of the dependency that are explained; or that are not. */
double explained_time_sum(const struct explained_time *explained,
			  const struct dependency *dependency, bool is_explained);

#endif
