/*
 * Loads the files that a user names into one redacted capture. The type of a file is detected from
 * its content. An error about a file starts with its name, and says what the file seems to be.
 */
#ifndef JDIAG_INPUT_LOAD_H
#define JDIAG_INPUT_LOAD_H

#include "analysis/verdict/result.h"
#include "input/merge.h"

/*
 * If the first path is not a directory, reads it into `file` and sets `config->first_file`, for a
 * caller that needs to know its type.
 */
int input_read_first(struct input_config *config, struct input_file *file, struct error *err);

/* Loads either artifacts, or thread dumps and profiles from other tools. `input` starts zeroed. */
int input_load(const struct input_config *config, struct input *input, struct error *err);

/* For several artifacts and no time range, the findings are those of the whole fleet. */
int input_analyse(struct analysis_result *result, struct input *input,
		  const struct view_filter *filter, const struct roles *roles, struct error *err);

#endif
