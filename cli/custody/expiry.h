/* Whether one file of a folder may be deleted. In any doubt it may not. */
#ifndef JDIAG_CLI_CUSTODY_EXPIRY_H
#define JDIAG_CLI_CUSTODY_EXPIRY_H

#include "artifact/age/keyring.h"
#include "cli/custody/labelled.h"

enum fate {
	FATE_FOREIGN,
	FATE_DAMAGED,
	FATE_CURRENT,
	FATE_HELD,
	FATE_EXPIRED,
	FATE_COUNT,
};

/*
 * `fd` is the regular file `name` of `folder`. If one of the identities fits, all of an expired
 * file is verified. Returns -1 if it cannot be read; for FATE_DAMAGED, `err` says how.
 */
int expiry_judge(int folder, const char *name, int fd, const struct age_keyring *keys,
		 struct labelled *found, struct error *err);

#endif
