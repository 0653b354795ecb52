/* Creates missing parent directories, like `mkdir -p "$(dirname PATH)"`. */
#ifndef JDIAG_CORE_MAKE_PARENTS_H
#define JDIAG_CORE_MAKE_PARENTS_H

#include "core/error.h"

/* New directories get mode 0700. `path` is modified during the call, and then restored. */
int make_parent_directories(char *path, struct error *err);

#endif
