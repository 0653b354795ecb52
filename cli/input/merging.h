/* Many artifacts as one capture, and as a fleet. */
#ifndef JDIAG_CLI_INPUT_MERGING_H
#define JDIAG_CLI_INPUT_MERGING_H

#include "cli/input.h"

/* `first_file` is as in struct tour. */
int merging_load(struct call *call, const struct input_request *request,
		 struct input_file *first_file, struct loaded *loaded, struct error *err);

#endif
