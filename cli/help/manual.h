/* Manual pages in roff, written from the tables of commands and options. */
#ifndef JDIAG_CLI_HELP_MANUAL_H
#define JDIAG_CLI_HELP_MANUAL_H

#include "cli/commands.h"

/* jdiag-COMMAND(1); or jdiag(1) for NULL. */
void manual_append(const struct command *command, struct buffer *out);

#endif
