/* A class histogram as text. */
#ifndef JDIAG_REPORT_TEXT_HISTOGRAM_H
#define JDIAG_REPORT_TEXT_HISTOGRAM_H

#include "core/model/capture.h"
#include "core/model/histogram.h"

/* Lists the largest `max_rows` classes. */
void histogram_append_text(const struct capture *capture, const struct histogram *histogram,
			   uint32_t max_rows, struct buffer *out);

#endif
