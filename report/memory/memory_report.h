/* What the text, JSON and HTML reports say about memory. It borrows the verdict's view. */
#ifndef JDIAG_REPORT_MEMORY_REPORT_H
#define JDIAG_REPORT_MEMORY_REPORT_H

#include "analysis/memory/account.h"
#include "analysis/memory/retainers.h"
#include "analysis/verdict/verdict.h"

#define AUTO_MEMORY_REPORT __attribute__((cleanup(memory_report_deinit)))

struct memory_report {
	const struct view *view;
	bool has_account; /* false for a file, and for captures of several JVMs */
	struct memory_account account;
	struct retainers retainers;
};

/* A zeroed or failed one may be deinitialised. */
int memory_report_init(struct memory_report *report, const struct verdict *verdict,
		       struct error *err);
void memory_report_deinit(struct memory_report *report);

/* Whether a short report should have all this: the capture, or a finding, is about memory. */
bool memory_matters(const struct verdict *verdict);

#endif
