/*
 * The audit log of one run of jdiag: builds an entry for each action, and writes it to every
 * destination. audit_chain.h has the format of a line.
 *
 * An action is recorded before it is done. If it then fails, a second entry says so.
 */
#ifndef JDIAG_RETENTION_AUDIT_LOG_H
#define JDIAG_RETENTION_AUDIT_LOG_H

#include <limits.h>

#include "artifact/age/keyring.h"
#include "artifact/retention_label.h"
#include "core/diagnostics.h"
#include "core/text_list.h"
#include "policy/policy.h"
#include "retention/audit_chain.h"

#define AUDIT_LOG_MAX_FILES 8

#define AUTO_AUDIT_LOG __attribute__((cleanup(audit_log_deinit)))

/* All pointers are borrowed. */
struct audit_config {
	const struct policy *policy;
	const struct diagnostics *diag;
	struct sink *stderr_sink; /* for the destination "stderr" */
	const char *command;
	const char *reason; /* these two may be NULL */
	const char *incident;
	struct text_list destinations; /* besides the policy's; if empty, JDIAG_AUDIT is used */
};

/* Only `action` is required. No text in it may come from a JVM or a file, or name one. */
struct audit_event {
	const char *action;
	const char *what;
	int pid; /* of the JVM */
	const struct retention_label *label;
	const char *sha256;
	const struct age_keyring *recipients;
	const char *rule; /* the policy key that caused a refusal */
};

struct audit_log {
	struct audit_config config; /* zeroed until audit_log_init */

	bool to_user_file;
	bool to_stderr;
	bool to_syslog;
	char *files[AUDIT_LOG_MAX_FILES];
	size_t file_count;

	/* What the user entered, redacted. */
	struct buffer reason;
	struct buffer incident;
	struct buffer operator_name; /* who claims to be using the account; not verified */
	char user[64];

	struct audit_link link; /* the hash chain of lines that go to no file */
	bool has_warned;
	bool is_in_action; /* if so, a failure is recorded too */

	/* The current artifact, which an entry for a refusal or a failure names. */
	struct retention_label label;
	char sha256[DIGEST_TEXT_BYTES];
};

/* Opens no destination yet. A zeroed struct may be deinitialised. */
int audit_log_init(struct audit_log *audit, const struct audit_config *config, struct error *err);
void audit_log_deinit(struct audit_log *audit);

/*
 * Call it before the action. If the entry cannot be written it warns, once; or it fails with
 * ERROR_REFUSED if the policy requires the audit log.
 */
int audit_log_add(struct audit_log *audit, const struct audit_event *event, struct error *err);

/* Sets the current artifact. `sha256` may be empty. */
void audit_log_set_artifact(struct audit_log *audit, const struct retention_label *label,
			    const char *sha256);

/* Failures are recorded only between these two calls. audit_log_add also begins an action. */
void audit_log_begin_action(struct audit_log *audit);
void audit_log_end_action(struct audit_log *audit);

/* Records a refusal, or the failure of the current action if there is one; and ends the action. */
void audit_log_add_failure(struct audit_log *audit, const struct error *err);

/* The first file that the log goes to, or else the user's default file. False if there is none. */
bool audit_log_find_file(const struct audit_log *audit, char path[PATH_MAX]);

#endif
