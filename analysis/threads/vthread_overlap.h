/*
 * A virtual thread's wait for a lock can be both in the lock profile, under its carrier, and in the
 * dumps, under its own name. Neither has all such waits, so each call site keeps the larger
 * amount.
 */
#ifndef JDIAG_ANALYSIS_THREADS_VTHREAD_OVERLAP_H
#define JDIAG_ANALYSIS_THREADS_VTHREAD_OVERLAP_H

#include "analysis/threads/thread_analysis.h"

/* For an analysis that has activities from both sources. */
int vthread_overlap_remove(struct thread_analysis *analysis, struct error *err);

#endif
