/* Many artifacts as one capture, and as a fleet. */
#ifndef JDIAG_CLI_INPUT_MERGING_H
#define JDIAG_CLI_INPUT_MERGING_H

#include "cli/input.h"

int merging_load(struct call *call, const struct input_request *request, struct loaded *loaded,
		 struct error *err);

#endif
