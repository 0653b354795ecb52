/*
 * Access control for stored artifacts: decrypts one, checks it against the policy and its expiry
 * date, and records the access in the audit log.
 */
#ifndef JDIAG_RETENTION_ACCESS_H
#define JDIAG_RETENTION_ACCESS_H

#include "artifact/artifact.h"
#include "artifact/envelope.h"
#include "artifact/input_file.h"
#include "policy/check.h"
#include "retention/audit_log.h"
#include "retention/keys.h"

enum access_purpose {
	ACCESS_READ,   /* for a person: text, JSON or HTML */
	ACCESS_EXPORT, /* for another program */
	ACCESS_COPY,   /* for a new artifact, with other redaction or other recipients */
};

/* All pointers are borrowed. */
struct access_config {
	const struct policy *policy;
	struct audit_log *audit;
	const struct diagnostics *diag;
	struct keys *keys; /* its identities are loaded when they are first needed */

	enum access_purpose purpose;
	struct justification justification;
	struct artifact_request copy; /* for ACCESS_COPY */
};

/* Decrypts and verifies all of an artifact. Call access_record before using it. */
int access_open(const struct access_config *config, const char *path, struct input_file *file,
		struct artifact *artifact, struct error *err);

/* The same for an encrypted heap dump, whose content is then read from `opener`. */
int access_open_heap_dump(const struct access_config *config, const char *path,
			  struct input_file *file, struct envelope_reader *opener,
			  struct error *err);

/* Records the access to the artifact that was opened last. `what` is like "pprof". */
int access_record(const struct access_config *config, const char *what, struct error *err);

/* Whether opening failed because the artifact has expired. */
bool access_failed_by_expiry(const struct error *err);

#endif
