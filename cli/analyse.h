/* From the options to a verdict, for the commands that give one. */
#ifndef JDIAG_CLI_ANALYSE_H
#define JDIAG_CLI_ANALYSE_H

#include "analysis/verdict/result.h"
#include "input/load.h"

/* What jdiag ships, then /etc/jdiag/knowledge.json if there is one, then each --knowledge. */
int load_knowledge(const struct options *options, struct roles *roles, struct error *err);

/* The same for what the operands hold. Of many artifacts, the findings are those of the fleet. */
int input_analyse(struct analysis_result *analysed, struct input *loaded,
		  const struct view_filter *filter, const struct roles *roles, struct error *err);

/* An empty result is not an error, but it should not be a riddle. */
void warn_of_empty_view(const struct view *view, struct console *console);

/* STATUS_FOUND if --fail-on is met, unless `status` is a failure; otherwise `status`. */
int analysis_exit_status(const struct analysis_result *analysed, const struct options *options,
			 int status);

#endif
