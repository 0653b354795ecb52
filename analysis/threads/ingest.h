/* The first step of thread_analysis_init: reads samples and thread dumps into its tables. */
#ifndef JDIAG_ANALYSIS_THREADS_INGEST_H
#define JDIAG_ANALYSIS_THREADS_INGEST_H

#include "analysis/threads/thread_analysis.h"

/* `subjects` gets, by method_id, the class of a lock that was waited for there. */
int ingest_capture(struct thread_analysis *analysis, string_id *subjects, struct error *err);

#endif
