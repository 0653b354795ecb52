/* What stands between an artifact that has been verified and the one who opens it. */
#ifndef JDIAG_RETENTION_ACCESS_H
#define JDIAG_RETENTION_ACCESS_H

#include "cli/invocation.h"

/* Before the file is decrypted, so that a failure to is recorded. */
void opening_attempt(struct invocation *invocation, const char *sha256);

/*
 * Refuses an export that the policy does not allow, and an artifact that has expired and is not
 * held. `sha256` may be empty.
 */
int opening_permit(struct invocation *invocation, const char *path,
		   const struct retention_label *label, const char *sha256, struct error *err);

/* After that: records the opening or the export. `content` is NULL for what --format says. */
int opening_record(struct invocation *invocation, const char *content, struct error *err);

#endif
