/* HTML. Text that is not jdiag's own gets into a page only through these functions. */
#ifndef JDIAG_REPORT_PAGE_MARKUP_H
#define JDIAG_REPORT_PAGE_MARKUP_H

#include "analysis/finding.h"
#include "report/page/book.h"

/* Safe within an element and within a quoted attribute. */
void markup_append_text(struct buffer *out, const char *text);

/* `tag` is jdiag's own, and may go on with attributes: "p class=\"next\"". */
void markup_append_element(struct buffer *out, const char *tag, const char *text);

/* Appends each paragraph of the text report as an element, and empties `lines`. */
void markup_append_lines(struct buffer *out, const char *tag, struct buffer *lines);

/* Appends whole lines of the text report as they stand, for the sake of their columns. */
void markup_append_preformatted(struct buffer *out, const char *text);

/* Opens a card, to be closed by markup_end_card. `aside` may be empty. */
void markup_begin_card(struct buffer *out, enum severity severity, const char *title,
		       const char *aside);

/* `focus` is the card's index in the data's "focuses", or below zero if it has no stacks. */
void markup_end_card(struct buffer *out, int64_t focus);

/* What was redacted, and when the page's source expires; 0 if it is no artifact. */
void markup_append_custody(struct buffer *out, const struct redaction *redaction,
			   int64_t expires_unix_ns);

/* The whole page: web/page.html with this HTML at its top, and with the book as its data. */
int markup_append_page(const char *title, const struct buffer *summary, struct book *book,
		       struct buffer *out, struct error *err);

#endif
