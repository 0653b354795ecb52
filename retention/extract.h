/* Decrypts an artifact or a heap dump into ordinary files, if the policy allows that. */
#ifndef JDIAG_RETENTION_EXTRACT_H
#define JDIAG_RETENTION_EXTRACT_H

#include "retention/access.h"

/* `file` is from input_file_open_artifact. Returns the number of files written, or -1. */
int extract_to_directory(const struct access_config *access, const char *path,
			 struct input_file *file, const char *directory, struct error *err);

#endif
