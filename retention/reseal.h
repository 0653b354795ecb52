/* `jdiag redact` for an artifact: a copy, redacted by the policy in force and sealed anew. */
#ifndef JDIAG_RETENTION_RESEAL_H
#define JDIAG_RETENTION_RESEAL_H

#include "artifact/input_file.h"
#include "cli/invocation.h"

/* Returns an exit status, or -1. */
int resealing_run(struct invocation *invocation, struct input_file *file, struct error *err);

#endif
