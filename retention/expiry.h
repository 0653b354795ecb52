/* Whether one file of a folder may be deleted. In any doubt it may not. */
#ifndef JDIAG_RETENTION_EXPIRY_H
#define JDIAG_RETENTION_EXPIRY_H

#include "artifact/age/keyring.h"
#include "retention/inspect.h"

enum prune_state {
	PRUNE_UNRELATED,
	PRUNE_DAMAGED,
	PRUNE_CURRENT,
	PRUNE_HELD,
	PRUNE_EXPIRED,
	PRUNE_COUNT,
};

/*
 * `fd` is the regular file `name` of `directory_fd`. If one of the identities fits, all of an
 * expired file is verified. Returns -1 if it cannot be read; for PRUNE_DAMAGED, `err` says how.
 */
int expiry_check(int directory_fd, const char *name, int fd, const struct age_keyring *keys,
		 struct artifact_info *info, struct error *err);

#endif
