/* The report as one HTML page that needs nothing else. docs/page.md describes it. */
#ifndef JDIAG_REPORT_PAGE_PAGE_H
#define JDIAG_REPORT_PAGE_PAGE_H

#include "analysis/diff/diff.h"

#define PAGE_MAX_DUMPS 20 /* of more, so many are shown, evenly chosen */

struct page_style {
	int64_t expires_unix_ns; /* of the artifact; 0 if there is none */
	bool by_thread;

	/* How it opens. */
	enum profile_kind profile; /* PROFILE_COUNT for the one that shows the first finding */
	bool idle;
	bool by_samples;
};

/* Only the view's samples and dumps go in, but a finding can name a thread that it leaves out. */
int report_append_page(const struct verdict *verdict, const struct page_style *style,
		       struct buffer *out, struct error *err);

/* `expires_unix_ns` is the earlier of the two dates, or 0. */
int report_append_diff_page(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out,
			    struct error *err);

#endif
