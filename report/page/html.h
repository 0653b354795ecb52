/* Writes HTML. Untrusted text must enter a page only through these functions, which escape it. */
#ifndef JDIAG_REPORT_PAGE_HTML_H
#define JDIAG_REPORT_PAGE_HTML_H

#include "analysis/finding.h"
#include "core/model/capture.h"
#include "report/page/tables.h"

/* Safe within an element and within a quoted attribute. */
void html_append_text(struct buffer *out, const char *text);

/* `tag` is not escaped, and may include attributes: "p class=\"next\"". */
void html_append_element(struct buffer *out, const char *tag, const char *text);

/* Appends each paragraph of the text report as an element, and empties `lines`. */
void html_append_lines(struct buffer *out, const char *tag, struct buffer *lines);

/* Appends lines of the text report in a pre element, which keeps their columns aligned. */
void html_append_preformatted(struct buffer *out, const char *text);

/* Opens a card, to be closed by html_end_card. `aside` may be empty. */
void html_begin_card(struct buffer *out, enum severity severity, const char *title,
		     const char *aside);

/* `focus` is the card's index in the data's "focuses", or below zero if it has no stacks. */
void html_end_card(struct buffer *out, int64_t focus);

/* Says what was redacted, and when the artifact expires. The time is 0 if there is no artifact. */
void html_append_redaction_and_expiry(struct buffer *out, const struct redaction *redaction,
				      int64_t expires_unix_ns);

/* Appends the whole page: web/page.html, with the HTML in `summary` and the data in `tables`. */
int html_append_page(const char *title, const struct buffer *summary, struct page_tables *tables,
		     struct buffer *out, struct error *err);

#endif
