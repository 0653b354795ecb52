/* The XDG paths of the user's identity file and audit log. */
#ifndef JDIAG_RETENTION_PATHS_H
#define JDIAG_RETENTION_PATHS_H

#include <limits.h>
#include <stdbool.h>

/* Both return false if neither the XDG variable nor HOME is set. */
bool paths_identity_file(char path[PATH_MAX]);
bool paths_audit_log(char path[PATH_MAX]);

#endif
