/* Where the user's own files are, by the environment. */
#ifndef JDIAG_RETENTION_PATHS_H
#define JDIAG_RETENTION_PATHS_H

#include <limits.h>
#include <stdbool.h>

#include "core/error.h"

/* Both return false if there is no home. */
bool paths_identity_file(char path[PATH_MAX]);
bool paths_audit_log(char path[PATH_MAX]);

#endif
