/*
 * Methods that are new or gone without any work being so: a filter that was put around the same
 * calls, or a caller that was renamed.
 */
#ifndef JDIAG_ANALYSIS_DIFF_RENAMES_H
#define JDIAG_ANALYSIS_DIFF_RENAMES_H

#include "analysis/diff/profile_pair.h"

/* Sets `is_renamed`, by callee. */
int renames_find(const struct call_tree *tree, const struct profile_pair *pair, bool *is_renamed,
		 struct error *err);

#endif
