/* `jdiag redact` for an artifact: a copy, redacted by the policy in force and sealed anew. */
#ifndef JDIAG_CLI_RESEALING_H
#define JDIAG_CLI_RESEALING_H

#include "cli/call.h"
#include "cli/input/file.h"

/* Returns an exit status, or -1. */
int resealing_run(struct call *call, struct input_file *file, struct error *err);

#endif
