/* The text reports: at most 100 columns wide, with control characters escaped for a terminal. */
#ifndef JDIAG_REPORT_TEXT_TEXT_H
#define JDIAG_REPORT_TEXT_TEXT_H

#include "analysis/diff/diff.h"

#define TEXT_VERDICT ((struct text_style){.profile = PROFILE_COUNT})

struct text_style {
	enum profile_kind profile; /* show it instead of the findings; PROFILE_COUNT for none */
	bool details;		   /* also show the top stacks and methods */
	bool memory;	 /* show the memory sections, even if no finding is about memory */
	bool summary;	 /* show the last thread dump, grouped by stack, instead */
	bool idle;	 /* include idle threads */
	bool by_thread;	 /* do not merge the stacks of different threads */
	bool by_samples; /* rank by count, not by nanoseconds or bytes */
};

int report_append_text(const struct verdict *verdict, const struct text_style *style,
		       struct buffer *out, struct error *err);

/* Without `all`, only the largest changes. */
int report_append_diff_text(const struct diff *diff, bool all, struct buffer *out,
			    struct error *err);

/* Appends a line such as "Redacted 19 thread names, 4 paths and 2 other strings." */
void report_append_redaction(const struct redaction *redaction, struct buffer *out);

/* For `jdiag doctor`. The capture comes from collect_doctor. */
void report_append_doctor_text(const struct capture *capture, struct buffer *out);

#endif
