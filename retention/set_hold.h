/* Places or releases the hold of an artifact, with the file locked, and records that. */
#ifndef JDIAG_RETENTION_SET_HOLD_H
#define JDIAG_RETENTION_SET_HOLD_H

#include "retention/audit_log.h"
#include "retention/inspect.h"

/*
 * The hold gets the audit log's user and reason. `before` describes the artifact and its hold
 * before the call. Errors do not name the file.
 */
int artifact_set_hold(struct audit_log *audit, const char *path, bool is_held,
		      struct artifact_info *before, struct error *err);

#endif
