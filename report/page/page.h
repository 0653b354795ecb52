/* The HTML report: one self-contained page. docs/page.md describes it. */
#ifndef JDIAG_REPORT_PAGE_PAGE_H
#define JDIAG_REPORT_PAGE_PAGE_H

#include "analysis/diff/diff.h"

#define PAGE_MAX_DUMPS 20 /* if there are more, this many are chosen at even intervals */

struct page_style {
	int64_t expires_unix_ns; /* of the artifact; 0 if there is none */
	bool by_thread;

	/* The initial state of the controls. */
	enum profile_kind profile; /* PROFILE_COUNT for the one that shows the first finding */
	bool idle;
	bool by_samples;
};

/*
 * Includes only the samples and thread dumps that pass the view's filter. A finding can still name
 * a thread that the filter excludes.
 */
int report_append_page(const struct verdict *verdict, const struct page_style *style,
		       struct buffer *out, struct error *err);

/* `expires_unix_ns` is the earlier of the two artifacts' expiry dates, or 0. */
int report_append_diff_page(const struct diff *diff, int64_t expires_unix_ns, struct buffer *out,
			    struct error *err);

#endif
