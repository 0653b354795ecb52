/* Compares the heap walks of two captures, by the search that finds what grows within one. */
#ifndef JDIAG_ANALYSIS_DIFF_RETAINED_CHANGES_H
#define JDIAG_ANALYSIS_DIFF_RETAINED_CHANGES_H

#include "analysis/diff/attribution.h"

/*
 * Appends struct method_change rows to `changes`, at most ATTRIBUTION_MAX_CHANGES for each
 * direction. `pair` is of a profile of a heap walk. The rows' texts go into `texts`.
 */
int retained_changes_find(const struct profile_pair *pair,
			  const struct profile_pair_source sources[SIDE_COUNT],
			  struct strings *texts, struct table *changes, struct error *err);

#endif
