/* The text of a diff, shared by the text report and the HTML report. */
#ifndef JDIAG_REPORT_TEXT_DIFF_TEXT_H
#define JDIAG_REPORT_TEXT_DIFF_TEXT_H

#include "analysis/diff/diff.h"
#include "core/format.h"

struct formatted diff_text_level(double level, enum level_unit unit); /* "0.25 cores" */

/* "+20%", "x14", "new" or "gone". */
struct formatted diff_text_ratio(const double levels[SIDE_COUNT]);

/* The one-line result, such as "No regression found". */
const char *diff_text_conclusion(const struct diff *diff);

/* Fills an empty buffer with "Called by A.b; mostly in C.d", or with nothing. */
void diff_text_append_context(const struct diff *diff, const struct method_change *change,
			      struct buffer *out);

/* Both append whole lines: a description of each capture, and what was compared or skipped. */
void diff_text_append_sides(const struct diff *diff, struct buffer *out);
void diff_text_append_quality(const struct diff *diff, struct buffer *out);

#endif
