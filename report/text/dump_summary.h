/*
 * The last thread dump, grouped by identical stack: lock holders first, then working threads, then
 * idle threads.
 */
#ifndef JDIAG_REPORT_TEXT_DUMP_SUMMARY_H
#define JDIAG_REPORT_TEXT_DUMP_SUMMARY_H

#include "analysis/threads/thread_analysis.h"

/* Unless `idle` is set, only one frame is shown for idle threads. */
int dump_summary_append(const struct thread_analysis *analysis, bool idle, struct buffer *out,
			struct error *err);

#endif
