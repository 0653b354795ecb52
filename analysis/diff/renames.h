/*
 * Detects renamed methods and new wrappers, such as a servlet filter. Only one capture has such a
 * method, but the work under it has not changed.
 */
#ifndef JDIAG_ANALYSIS_DIFF_RENAMES_H
#define JDIAG_ANALYSIS_DIFF_RENAMES_H

#include "analysis/diff/profile_pair.h"

/* Fills `is_renamed`, which has an element for each method of the tree. */
int renames_find(const struct call_tree *tree, const struct profile_pair *pair, bool *is_renamed,
		 struct error *err);

#endif
