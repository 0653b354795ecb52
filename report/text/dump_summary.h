/* The last thread dump in groups of equal stacks: holders first, then workers, then the idle. */
#ifndef JDIAG_REPORT_TEXT_DUMP_SUMMARY_H
#define JDIAG_REPORT_TEXT_DUMP_SUMMARY_H

#include "analysis/threads/thread_analysis.h"

/* Without `idle`, idle threads get one frame instead of their stack. */
int dump_summary_append(const struct thread_analysis *analysis, bool idle, struct buffer *out,
			struct error *err);

#endif
