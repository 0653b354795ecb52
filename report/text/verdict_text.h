/* The parts of the one-screen verdict. */
#ifndef JDIAG_REPORT_TEXT_VERDICT_TEXT_H
#define JDIAG_REPORT_TEXT_VERDICT_TEXT_H

#include "analysis/verdict/verdict.h"

const char *verdict_text_severity(enum severity severity); /* "WARNING" */

/* "Waiting, not computing: CPU 0.1 of 2 cores, ..."; nothing if that is not known. */
void verdict_text_append_load(const struct verdict *verdict, struct buffer *out);

/* What was and was not checked. */
void verdict_text_append_checks(const struct verdict *verdict, struct buffer *out);

/* The findings, and then the checks. Without `all`, only the first few are whole. */
void verdict_text_append_findings(const struct verdict *verdict, bool all, struct buffer *out);

void verdict_text_append_headline(const struct verdict *verdict, struct buffer *out);

/* Why a watch wrote the capture, if it was for a trigger. */
void verdict_text_append_trigger(const struct verdict *verdict, struct buffer *out);

/* What stands in the place of a first warning. */
const char *verdict_text_no_warning(const struct verdict *verdict);

#endif
