/* The HTML report's table of wait sites. */
#ifndef JDIAG_REPORT_PAGE_WAITS_SECTION_H
#define JDIAG_REPORT_PAGE_WAITS_SECTION_H

#include "analysis/threads/thread_analysis.h"
#include "core/buffer.h"

/* Appends nothing if no working thread has timed waits. */
void waits_section_append(const struct thread_analysis *analysis, struct buffer *out);

#endif
