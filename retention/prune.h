/*
 * Finds and deletes the expired artifacts of a directory. It follows no symbolic link, and leaves
 * alone what is held, damaged, or not an artifact.
 */
#ifndef JDIAG_RETENTION_PRUNE_H
#define JDIAG_RETENTION_PRUNE_H

#include "retention/audit_log.h"
#include "retention/expiry.h"

#define PRUNE_MAX_DEPTH 16
#define PRUNE_AFTER_CAPTURE_MAX_FILES 100 /* that one call reads in full */

/* All pointers are borrowed. */
struct prune_config {
	struct audit_log *audit;
	const struct diagnostics *diag;
	const struct age_keyring *identities; /* see expiry_check; may be empty */
	bool deletes;			      /* if not, it only reports */
	bool is_recursive;

	/* Called for each expired artifact, after it has been deleted. */
	void (*on_expired)(void *context, const char *path, const struct artifact_info *info);
	/* Called for each file or directory that cannot be handled. The message names it. */
	void (*on_error)(void *context, const struct error *err);
	void *context;
};

struct prune_counts {
	uint64_t files[PRUNE_COUNT];
	uint64_t skipped_directories; /* because `is_recursive` is not set */
	uint64_t errors;
	uint64_t unreadable_roots; /* those errors that concern `path` itself */
};

/* Adds to `counts`. Continues after errors, and fails only with ERROR_REFUSED. */
int prune_directory(const struct prune_config *config, const char *path,
		    struct prune_counts *counts, struct error *err);

/*
 * Enforces retention for users who never run `jdiag prune`. It deletes only files that belong to
 * this user and still have the name that jdiag gave them, and never `new_name` or the files of a
 * watch. A failure only gives a warning.
 */
void prune_after_capture(struct audit_log *audit, const struct diagnostics *diag, int directory_fd,
			 const char *new_name);

#endif
