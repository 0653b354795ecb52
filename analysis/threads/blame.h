/* How the time that threads spend waiting is passed on to those for whom they wait. */
#ifndef JDIAG_ANALYSIS_THREADS_BLAME_H
#define JDIAG_ANALYSIS_THREADS_BLAME_H

#include "analysis/threads/thread_analysis.h"

/* The last step of making a study: gives each group its burden, and ranks them. */
int blame_assign(struct thread_analysis *analysis, struct error *err);

/* Marks as explained all that mostly waits for what is explained. Returns how much that was. */
double blame_explain_waiters(struct thread_analysis *analysis);

#endif
