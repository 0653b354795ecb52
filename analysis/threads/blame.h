/* How the time that threads spend waiting is passed on to those for whom they wait. */
#ifndef JDIAG_ANALYSIS_THREADS_BLAME_H
#define JDIAG_ANALYSIS_THREADS_BLAME_H

#include "analysis/threads/thread_analysis.h"

/* The last step of making a study: gives each group its burden, and ranks them. */
int burdens_weigh(struct study *study, struct error *err);

/* Marks as explained all that mostly waits for what is explained. Returns how much that was. */
double burdens_explain_dependents(struct study *study);

#endif
