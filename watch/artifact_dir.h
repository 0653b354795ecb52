/*
 * The output directory of a watch: deletes expired artifacts, evicts old ones to stay within a size
 * limit, and tracks which ones --exec has sent. An artifact NAME has been sent once the empty
 * marker file .NAME.sent exists.
 *
 * It touches only files that a watch has written, and never deletes one that is on hold. Each
 * deletion is in the audit log. A lock keeps a second watch out of the directory.
 *
 * A file that cannot be deleted gives a warning. The functions that delete fail only with
 * ERROR_REFUSED, when the policy requires an audit record that cannot be written.
 */
#ifndef JDIAG_WATCH_ARTIFACT_DIR_H
#define JDIAG_WATCH_ARTIFACT_DIR_H

#include <limits.h>

#include "core/diagnostics.h"
#include "retention/audit_log.h"

/* All pointers are borrowed. */
struct artifact_dir_config {
	const char *path; /* --dir */
	int64_t max_bytes;
	int64_t retention_ns; /* of new artifacts */
	bool keep_unsent;     /* there is an --exec */
	struct audit_log *audit;
	const struct diagnostics *diag;
};

struct artifact_dir {
	struct artifact_dir_config config;
	char path[PATH_MAX]; /* absolute */
	int fd;

	/* The artifacts' total size minus max_bytes, as of the last cleaning or deletion. */
	int64_t excess_bytes;

	char checked_up_to[NAME_MAX + 1]; /* see delete_expired */
};

/* Creates the directory if necessary, and locks it. */
int artifact_dir_init(struct artifact_dir *dir, const struct artifact_dir_config *config,
		      struct error *err);

/* Accepts a zeroed struct. */
void artifact_dir_deinit(struct artifact_dir *dir);

/*
 * Deletes expired artifacts. Then, while the total is over the limit, evicts the oldest profiles,
 * and after them the oldest incidents. Never evicts the newest incident or an unsent artifact.
 */
int artifact_dir_clean(struct artifact_dir *dir, struct error *err);

/* For a full disk: evicts up to `count` of the oldest profiles. Returns how many, or -1. */
int artifact_dir_evict_profiles(struct artifact_dir *dir, int count, bool include_unsent,
				struct error *err);

/*
 * Replaces `name` with the next unsent artifact after it, wrapping around to the oldest; or with ""
 * if there is none. Returns the number of unsent artifacts.
 */
size_t artifact_dir_next_unsent(const struct artifact_dir *dir, char name[NAME_MAX + 1]);

int artifact_dir_mark_sent(const struct artifact_dir *dir, const char *name, struct error *err);

#endif
