/* Merges many artifacts into one capture, and keeps a summary of each for the fleet report. */
#ifndef JDIAG_INPUT_MERGE_H
#define JDIAG_INPUT_MERGE_H

#include "analysis/fleet/fleet.h"
#include "input/config.h"

#define AUTO_INPUT __attribute__((cleanup(input_deinit)))

/* What was loaded. It starts zeroed. */
struct input {
	struct capture *capture;
	int64_t expires_unix_ns; /* the earliest among the artifacts; 0 if there is no artifact */
	struct fleet fleet;	 /* empty unless artifacts were merged */
};

/* What was skipped or lost is added to the capture as outcomes. */
int input_merge_artifacts(const struct input_config *config, struct input *input,
			  struct error *err);
void input_deinit(struct input *input);

#endif
