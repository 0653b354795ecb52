/* What attach and memory do: capture, redact, write the artifact if any, and print the verdict. */
#ifndef JDIAG_CLI_CAPTURE_REPORT_H
#define JDIAG_CLI_CAPTURE_REPORT_H

#include "cli/commands.h"

/* Returns what a command's `run` returns. The options and the command's flags say what to collect.
 */
int capture_and_report(struct invocation *invocation, struct error *err);

#endif
