/*
 * The one step in which the results of different rules meet: it turns candidates into ranked
 * findings, so that a fault is reported once and its symptoms are not.
 *
 * It takes the candidates in order of precedence, and for each one:
 *   1. drops it if earlier findings explain the thread time that it depends on;
 *   2. drops it, merges it into an earlier finding or lowers its severity, if the table of
 *      relations in merge.c says so;
 *   3. gives it the working time that it explains and no earlier finding does, as its share.
 * Then it ranks the findings by severity, by share, and by precedence.
 */
#ifndef JDIAG_ANALYSIS_VERDICT_MERGE_H
#define JDIAG_ANALYSIS_VERDICT_MERGE_H

#include "analysis/rules/candidate.h"

/*
 * Writes the `max_count` highest findings and their `count`. In `candidates`, a table of struct
 * candidate in order of precedence, it changes only `is_dropped`.
 */
int merge_candidates(const struct thread_analysis *analysis, struct table *candidates,
		     struct finding *findings, size_t max_count, size_t *count, struct error *err);

#endif
