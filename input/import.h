/* Reads files from other tools, and directories of them: thread dumps, JFR, profiles and heap
 * dumps. */
#ifndef JDIAG_INPUT_IMPORT_H
#define JDIAG_INPUT_IMPORT_H

#include "input/config.h"

enum import_accepts {
	IMPORT_ANY_FORMAT,
	IMPORT_ONLY_DUMPS,
};

/* False for "-". */
bool input_is_directory(const char *path);

/*
 * Merges `config->paths` into one redacted capture, and sets `other_lines` to the number of lines
 * of text that belong to no thread dump. Returns 0 or -1. For IMPORT_ANY_FORMAT it returns 1, and
 * no capture, if it found only artifacts.
 */
int input_import(const struct input_config *config, enum import_accepts accepts,
		 struct capture **capture, uint64_t *other_lines, struct error *err);

#endif
