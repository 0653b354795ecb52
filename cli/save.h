/* What the commands that write an artifact share: its options, prompts and printed summary. */
#ifndef JDIAG_CLI_SAVE_H
#define JDIAG_CLI_SAVE_H

#include "cli/commands.h"
#include "report/attachments.h"
#include "report/json.h"
#include "retention/seal.h"

enum save_content {
	SAVE_CAPTURE,
	SAVE_OPTIONAL_CAPTURE, /* the user may choose to have no artifact */
	SAVE_HEAP_DUMP,
};

/* Whether an option was given that applies only to an artifact. */
bool save_has_options(const struct options *options);

/*
 * Prepares `seal` from the options. If the user has no key it creates one; but in a pod or in
 * jdiag's image it asks for a public key. If the user then chooses to have no artifact, `seal` is
 * zeroed.
 */
int save_prepare(struct seal *seal, struct invocation *invocation, enum save_content content,
		 struct error *err);

/*
 * Makes the attachments, and writes the artifact unless `seal` is zeroed. `attachments` starts
 * zeroed, and `recording` may be NULL. Afterwards SIGTERM ends the process again.
 */
int save_capture(struct seal *seal, const struct invocation *invocation,
		 const struct capture *capture, const struct buffer *recording,
		 const struct roles *roles, struct attachments *attachments, struct error *err);

/* Borrows from `seal`. */
struct json_artifact save_json_artifact(const struct seal *seal);

/* Appends "PREFIX FILE -i IDENTITY...", quoted for a shell. The artifact must be a file. */
void save_append_command(const struct seal *seal, const char *prefix, struct buffer *out);

/* Appends where the artifact is, what was redacted, and the SHA-256. */
void save_append_summary(const struct seal *seal, const struct capture *capture,
			 struct buffer *out);

/* The same, followed by the command that shows the artifact. */
void save_append_summary_and_hint(const struct seal *seal, const struct capture *capture,
				  struct buffer *out);

/*
 * Prints a command's result after its artifact has been written, so a failure to print only gives
 * STATUS_PARTIAL. Otherwise it returns `status`. It empties `result` if it was printed.
 */
int save_print_result(int status, struct console *console, struct buffer *result);

/*
 * Prints the result after the artifact could not be written, unless that was refused. Returns -1.
 */
int save_print_after_failure(const struct seal *seal, struct buffer *result,
			     struct console *console, const struct error *cause);

#endif
