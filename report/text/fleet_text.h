/* What a report on many captures has in place of the headline, and after the findings. */
#ifndef JDIAG_REPORT_TEXT_FLEET_TEXT_H
#define JDIAG_REPORT_TEXT_FLEET_TEXT_H

#include "analysis/fleet/fleet.h"

void fleet_text_append_headline(const struct verdict *verdict, struct buffer *out);

/* The replicas, if there are several; and the trends. Without `all`, only the first replicas. */
void fleet_text_append_tables(const struct fleet *fleet, bool all, struct buffer *out);

#endif
