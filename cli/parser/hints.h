/* Hints for wrong options that users try because another command or tool has them. */
#ifndef JDIAG_CLI_PARSER_HINTS_H
#define JDIAG_CLI_PARSER_HINTS_H

#include "cli/commands.h"

/* `typed` is like "--html" or "html". NULL if there is none, or no command. */
const char *hint_for(const struct command *command, const char *typed);

#endif
