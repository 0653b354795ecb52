/* The table of wait sites: how many waits each had, and how long they were. */
#ifndef JDIAG_REPORT_TEXT_WAITS_TEXT_H
#define JDIAG_REPORT_TEXT_WAITS_TEXT_H

#include "analysis/ranking/wait_sites.h"
#include "core/buffer.h"
#include "core/format.h"

/* The cells of one row. A bound starts with '<' or '>', and what is not known is "-". */
struct wait_cells {
	struct formatted count, mean, longest, ready, before;
};

struct wait_cells waits_text_cells(const struct wait_times *waits);

/* "Client.call:42 (network)". Not escaped. */
void waits_text_append_site(const struct thread_analysis *analysis, const struct wait_site *site,
			    struct buffer *out);

/* Appends a paragraph about the time without a core, if there is enough of it to matter. */
void waits_text_append_ready(const struct thread_analysis *analysis, const char *lead,
			     struct buffer *out);

/* `alone` is for a report that shows no other profile, and has room for more rows. */
void waits_text_append(const struct thread_analysis *analysis, bool with_idle, bool alone,
		       struct buffer *out);

#endif
