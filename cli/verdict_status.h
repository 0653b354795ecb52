/* The warning for a filter that matches nothing, and the exit status of --fail-on. */
#ifndef JDIAG_CLI_VERDICT_STATUS_H
#define JDIAG_CLI_VERDICT_STATUS_H

#include "analysis/knowledge_file.h"
#include "analysis/verdict/result.h"
#include "cli/commands.h"

/* Warns if the filters are the reason that the result is empty. */
void warn_of_empty_view(const struct view *view, struct console *console);

/* STATUS_FOUND if --fail-on is met, unless `status` is a failure; otherwise `status`. */
int analysis_exit_status(const struct analysis_result *analysed, const struct options *options,
			 int status);

#endif
