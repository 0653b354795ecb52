/* Lists the threads that used the most CPU time, as measured by the kernel. */
#ifndef JDIAG_REPORT_TEXT_THREAD_CPU_TEXT_H
#define JDIAG_REPORT_TEXT_THREAD_CPU_TEXT_H

#include "analysis/view.h"

int thread_cpu_text_append(const struct view *view, struct buffer *out, struct error *err);

#endif
