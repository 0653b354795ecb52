/*
 * The reports that are stored in an artifact: the text summary and the HTML report. They are made
 * in a child process, so that a crash or a hang in the analysis cannot lose the capture.
 */
#ifndef JDIAG_REPORT_ATTACHMENTS_H
#define JDIAG_REPORT_ATTACHMENTS_H

#include "analysis/verdict/result.h"
#include "core/diagnostics.h"
#include "core/isolation.h"

#define AUTO_ATTACHMENTS __attribute__((cleanup(attachments_deinit)))

struct attachments {
	/* Set by the caller, who zeroes the rest. */
	const struct roles *roles;
	bool wants_page;
	isolation_urgency *is_urgent; /* shortens the time limit; may be NULL */
	const struct diagnostics *diag;
	struct isolation_meanwhile meanwhile;

	bool has_verdict;      /* if so, analysing this capture is known not to crash or hang */
	struct buffer summary; /* each of the two is empty if it could not be made */
	struct buffer page;
};

/* A failure only gives a warning. `expires_unix_ns` is shown in the HTML report. */
void attachments_make(struct attachments *attachments, const struct capture *capture,
		      int64_t expires_unix_ns);
void attachments_deinit(struct attachments *attachments);

/* Warns that the analysis could not make `what`, such as "verdict". */
void attachments_warn_missing(const struct diagnostics *diag, const char *what,
			      const struct error *cause);

#endif
