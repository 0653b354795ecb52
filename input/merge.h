/* Many artifacts as one capture, and as a fleet. */
#ifndef JDIAG_INPUT_MERGE_H
#define JDIAG_INPUT_MERGE_H

#include "input/load.h"

/* `first_file` is as in struct tour. */
int merging_load(struct invocation *invocation, const struct input_request *request,
		 struct input_file *first_file, struct input *loaded, struct error *err);

#endif
