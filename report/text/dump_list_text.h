/* A line for each thread dump, with its threads counted by state. */
#ifndef JDIAG_REPORT_TEXT_DUMP_LIST_TEXT_H
#define JDIAG_REPORT_TEXT_DUMP_LIST_TEXT_H

#include "analysis/view.h"

void dump_list_text_append(const struct view *view, struct buffer *out);

#endif
