/* One profile's section of the text report: its total, and its top stacks, methods and classes. */
#ifndef JDIAG_REPORT_TEXT_PROFILE_TEXT_H
#define JDIAG_REPORT_TEXT_PROFILE_TEXT_H

#include "analysis/ranking/ranking.h"

/* A profile that is `alone` in the report gets longer lists. */
int profile_text_append(const struct ranking *ranking, bool alone, struct buffer *out,
			struct error *err);

#endif
