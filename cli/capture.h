/* The steps that the commands that capture share, in the order in which they take them. */
#ifndef JDIAG_CLI_CAPTURE_H
#define JDIAG_CLI_CAPTURE_H

#include "cli/analyse.h"
#include "cli/commands.h"
#include "redact/gate.h"
#include "report/json.h"
#include "retention/seal.h"

#define RECORDING_MEMBER "recording.jfr.gz"
#define HISTOGRAM_MEMBER "histogram.txt"

#define AUTO_ANALYSIS_MEMBERS __attribute__((cleanup(analysis_members_deinit)))

/*
 * Records that a capture begins, in words such as "cpu wall 30s". `seal` is zeroed if there is to
 * be no artifact, and then this is its only line.
 */
int capturing_announce(struct invocation *invocation, struct seal *seal, int pid, const char *what,
		       struct error *err);

/* That, and collect_run with a progress line, and with Ctrl-C as the way to end early. */
int capturing_collect(struct invocation *invocation, struct seal *seal,
		      struct collect_request *request, struct raw_capture *raw, struct error *err);

/* Appends a JFR recording, redacted and gzipped. */
int capturing_redact_recording(struct source *recording, struct gate *gate, struct buffer *out,
			       struct error *err);

/* What the analysis adds to an artifact. The caller sets the first two fields and zeroes the rest.
 */
struct analysis_members {
	const struct roles *roles;
	bool wants_page;

	bool is_made;	  /* a second write uses the same members */
	bool has_verdict; /* so analysis_result_init is known to return, for this capture */
	struct buffer summary;
	struct buffer page; /* empty if it could not be made */
};

void analysis_members_deinit(struct analysis_members *analysis);

/*
 * Writes the capture as an artifact, with any recording. If the analysis fails, crashes or hangs,
 * it warns, and leaves out the verdict or the page.
 */
int capturing_write(struct seal *seal, const struct capture *capture,
		    const struct buffer *recording, struct analysis_members *analysis,
		    struct error *err);

/* The same for a command's only artifact, after which SIGTERM may end the process. */
int capturing_seal(struct seal *seal, const struct capture *capture, const struct buffer *recording,
		   struct analysis_members *analysis, struct error *err);

/* Warns that `what` is missing, such as "verdict". */
void capturing_warn_of_analysis(struct console *console, const char *what,
				const struct error *cause);

/* Appends "LEAD FILE -i IDENTITY...", quoted for a shell. The artifact must be a file. */
void capturing_append_command(const struct seal *seal, const char *lead, struct buffer *out);

/* It borrows from the seal. */
struct json_artifact capturing_json_artifact(const struct seal *seal);

/* Appends where the artifact is and what was redacted; the receipt also says how to read it. */
void capturing_append_summary(const struct seal *seal, const struct capture *capture,
			      struct buffer *out);
void capturing_append_receipt(const struct seal *seal, const struct capture *capture,
			      struct buffer *out);

/*
 * Prints the result, if it is not empty, once the artifact is safe; failing to is then no reason
 * to fail. Returns `status`, or a worse one.
 */
int capturing_conclude(int status, struct console *console, struct buffer *result);

/*
 * For when sealing failed: prints the result, which is all that is left, unless the cause is a
 * refusal. Returns -1.
 */
int capturing_fail(const struct seal *seal, struct buffer *result, struct console *console,
		   const struct error *cause);

/* The exit status for a capture that was delivered. */
int capture_exit_status(const struct capture *capture);

#endif
