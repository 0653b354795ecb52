/* Deletes an artifact after expiry_check, and records that in the audit log first. */
#ifndef JDIAG_RETENTION_DELETE_H
#define JDIAG_RETENTION_DELETE_H

#include "retention/audit_log.h"
#include "retention/inspect.h"

enum delete_result {
	DELETE_DONE,
	DELETE_HELD,
	DELETE_ALREADY_GONE, /* another process has deleted it */
};

/*
 * `fd` is the open file `name` in that directory. `why` is for the audit log, and may be NULL.
 * Returns an enum delete_result, or -1.
 */
int artifact_delete(struct audit_log *audit, int directory_fd, const char *name, int fd,
		    struct artifact_info *info, const char *why, struct error *err);

#endif
