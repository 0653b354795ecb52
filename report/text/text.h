/* The report for people: plain text within 100 columns, safe for a terminal. */
#ifndef JDIAG_REPORT_TEXT_TEXT_H
#define JDIAG_REPORT_TEXT_TEXT_H

#include "analysis/diff/diff.h"

#define TEXT_VERDICT ((struct text_style){.profile = PROFILE_COUNT})

struct text_style {
	enum profile_kind profile; /* that one in place of the findings; PROFILE_COUNT for none */
	bool details;		   /* the top stacks and methods too */
	bool summary;		   /* the threads of the last dump, grouped, instead */
	bool idle;		   /* idle threads among those */
	bool by_thread;		   /* stacks of different threads stay apart */
	bool by_samples;	   /* rank by count, not by nanoseconds or bytes */
};

int report_append_text(const struct verdict *verdict, const struct text_style *style,
		       struct buffer *out, struct error *err);

/* Without `all`, only the largest changes. */
int report_append_diff_text(const struct diff *diff, bool all, struct buffer *out,
			    struct error *err);

/* Appends "Redacted 19 thread names and 4 paths.", or that nothing was, and a newline. */
void report_append_redaction(const struct redaction *redaction, struct buffer *out);

/* For `jdiag doctor`: see collect_doctor for what such a capture holds. */
void report_append_doctor_text(const struct capture *capture, struct buffer *out);

#endif
