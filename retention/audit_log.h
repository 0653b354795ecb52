/* What one call of jdiag adds to the audit log, and where that goes. */
#ifndef JDIAG_RETENTION_AUDIT_LOG_H
#define JDIAG_RETENTION_AUDIT_LOG_H

#include <limits.h>

#include "artifact/age/keyring.h"
#include "artifact/retention_label.h"
#include "cli/console.h"
#include "cli/options.h"
#include "policy/policy.h"
#include "retention/audit_chain.h"

#define AUDIT_LOG_MAX_FILES 8

/* All but `action` may be left out. No text in it is from a JVM or a file, or names one. */
struct audit_event {
	const char *action;
	const char *what;
	int pid; /* of the JVM */
	const struct retention_label *label;
	const char *sha256;
	const struct age_keyring *recipients;
	const char *rule;
};

struct audit_log {
	const struct options *options; /* NULL until it is initialised */
	const struct policy *policy;
	struct console *console;

	bool to_own_file;
	bool to_stderr;
	bool to_syslog;
	char *files[AUDIT_LOG_MAX_FILES];
	size_t file_count;

	/* What the user said, as the policy lets it through. */
	struct buffer reason;
	struct buffer incident;
	struct buffer claimant; /* the person behind the account, as claimed */
	char user[64];

	struct audit_link link; /* for lines that go to no file */
	bool has_warned;
	bool has_begun; /* something was recorded, whose failure is worth a line too */

	/* The artifact at hand, for a refusal or a failure. */
	struct retention_label label;
	char sha256[DIGEST_TEXT_BYTES];
};

/* Borrows all three. Opens nothing yet. A zeroed trail may be deinitialised. */
int audit_log_init(struct audit_log *audit, const struct options *options,
		   const struct policy *policy, struct console *console, struct error *err);
void audit_log_deinit(struct audit_log *audit);

/*
 * Call it before the deed. If that cannot be recorded, it warns; or, where the policy requires the
 * record, fails with ERROR_REFUSED.
 */
int audit_log_add(struct audit_log *audit, const struct audit_event *event, struct error *err);

/* Sets the artifact at hand. `sha256` may be empty. */
void audit_log_set_artifact(struct audit_log *audit, const struct retention_label *label,
			    const char *sha256);

/* From here on a failure is worth a line; or it is not, being none of what was recorded before. */
void audit_log_begin_action(struct audit_log *audit);
void audit_log_end_action(struct audit_log *audit);

/* For a deed that ends badly: records a refusal, or the failure of what was recorded last. */
void audit_log_add_failure(struct audit_log *audit, const struct error *err);

/* The first file that the log goes to, or else the user's. False if there is none. */
bool audit_log_find_file(const struct audit_log *audit, char path[PATH_MAX]);

#endif
