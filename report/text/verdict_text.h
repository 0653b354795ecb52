/* The parts of the one-screen verdict. */
#ifndef JDIAG_REPORT_TEXT_VERDICT_TEXT_H
#define JDIAG_REPORT_TEXT_VERDICT_TEXT_H

#include "analysis/verdict/verdict.h"
#include "core/format.h"

const char *verdict_text_severity(enum severity severity); /* "WARNING" */

/* "97% (94-100%) of working time", with the 95% confidence interval; "" if it has no share. */
struct formatted verdict_text_share(const struct finding *finding);

/* "Waiting, not computing: CPU 0.1 of 2 cores, ..."; nothing if that is not known. */
void verdict_text_append_load(const struct verdict *verdict, struct buffer *out);

/* The faults that were looked for and not found, and those that could not be checked. */
void verdict_text_append_checks(const struct verdict *verdict, struct buffer *out);

/* The findings, and then the checks. Without `all`, only the first findings have their evidence. */
void verdict_text_append_findings(const struct verdict *verdict, bool all, struct buffer *out);

void verdict_text_append_headline(const struct verdict *verdict, struct buffer *out);

/* The trigger that made `jdiag watch` write the capture, if there was one. */
void verdict_text_append_trigger(const struct verdict *verdict, struct buffer *out);

/* The text to show if there is no warning or critical finding. */
const char *verdict_text_no_warning(const struct verdict *verdict);

#endif
