/* From the options to a verdict, for the commands that give one. */
#ifndef JDIAG_CLI_JUDGING_H
#define JDIAG_CLI_JUDGING_H

#include "cli/input.h"

#define AUTO_JUDGEMENT __attribute__((cleanup(judgement_deinit)))

/* A zeroed one may be deinitialised. Not to be moved. */
struct judgement {
	struct view view;
	struct verdict verdict;
};

/* What jdiag ships, then /etc/jdiag/knowledge.json if there is one, then each --knowledge. */
int judging_load_roles(const struct options *options, struct roles *roles, struct error *err);

int judgement_init(struct judgement *judgement, const struct capture *capture,
		   const struct view_filter *filter, const struct roles *roles, struct error *err);

/* The same for what the operands hold. Of many artifacts, the findings are those of the fleet. */
int judgement_init_loaded(struct judgement *judgement, struct loaded *loaded,
			  const struct view_filter *filter, const struct roles *roles,
			  struct error *err);
void judgement_deinit(struct judgement *judgement);

/* An empty result is not an error, but it should not be a riddle. */
void judging_explain_empty_view(const struct view *view, struct console *console);

/* STATUS_FOUND if --fail-on is met, unless `status` is a failure; otherwise `status`. */
int judgement_status(const struct judgement *judgement, const struct options *options, int status);

#endif
