/* The part of a capture's HTML report about memory. It needs no JavaScript. */
#ifndef JDIAG_REPORT_PAGE_MEMORY_SECTION_H
#define JDIAG_REPORT_PAGE_MEMORY_SECTION_H

#include "analysis/verdict/verdict.h"

/* Appends nothing if the capture has neither an account nor a heap walk. */
int memory_section_append(const struct verdict *verdict, struct buffer *out, struct error *err);

#endif
