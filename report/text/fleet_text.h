/* The headline and the tables of a report on many captures. */
#ifndef JDIAG_REPORT_TEXT_FLEET_TEXT_H
#define JDIAG_REPORT_TEXT_FLEET_TEXT_H

#include "analysis/fleet/fleet.h"

void fleet_text_append_headline(const struct verdict *verdict, struct buffer *out);

/*
 * The table of replicas, if there are several, and the trends. Without `all`, only the first
 * replicas are listed.
 */
void fleet_text_append_tables(const struct fleet *fleet, bool all, struct buffer *out);

#endif
