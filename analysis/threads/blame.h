/* Charges the time that threads spend waiting to the threads that they wait for. */
#ifndef JDIAG_ANALYSIS_THREADS_BLAME_H
#define JDIAG_ANALYSIS_THREADS_BLAME_H

#include "analysis/threads/thread_analysis.h"

/* The longest chain of waiting threads that is followed. It also ends the walk round a cycle. */
#define BLAME_MAX_CHAIN_LINKS 8

/* The last step of thread_analysis_init: sets each group's inclusive time, and ranks the groups. */
int blame_assign(struct thread_analysis *analysis, struct error *err);

/* The group that a blocker edge kept waiting, or TABLE_NONE. */
uint32_t blame_waiting_group(const struct thread_analysis *analysis, const struct activity *edge);

#endif
