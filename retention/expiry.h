/* Decides whether a file is an expired artifact that may be deleted. In doubt, it may not. */
#ifndef JDIAG_RETENTION_EXPIRY_H
#define JDIAG_RETENTION_EXPIRY_H

#include "artifact/age/keyring.h"
#include "retention/inspect.h"

enum prune_state {
	PRUNE_UNRELATED, /* not an artifact, or one that someone has added files to */
	PRUNE_DAMAGED,
	PRUNE_CURRENT,
	PRUNE_HELD,
	PRUNE_EXPIRED,
	PRUNE_COUNT,
};

/*
 * `fd` is the open regular file `name` in that directory. If one of the identities can decrypt an
 * expired file, all of it is verified. Returns an enum prune_state, or -1 if the file cannot be
 * read. For PRUNE_DAMAGED, `err` describes the damage.
 */
int expiry_check(int directory_fd, const char *name, int fd, const struct age_keyring *keys,
		 struct artifact_info *info, struct error *err);

#endif
