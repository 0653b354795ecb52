/* Where the user's own files are, by the environment. */
#ifndef JDIAG_CLI_PLACES_H
#define JDIAG_CLI_PLACES_H

#include <limits.h>
#include <stdbool.h>

#include "core/error.h"

/* NULL if it is not set, or empty. */
const char *places_variable(const char *name);

/* Both return false if there is no home. */
bool places_identity(char path[PATH_MAX]);
bool places_audit_log(char path[PATH_MAX]);

/* Makes the folders that lead to a file, with mode 0700. */
int places_make_parents(char *path, struct error *err);

#endif
