/* Operands that are no artifact: files that were made elsewhere, and folders of them. */
#ifndef JDIAG_INPUT_IMPORT_H
#define JDIAG_INPUT_IMPORT_H

#include "artifact/input_file.h"
#include "formats/import/import.h"

struct foreign_input {
	struct import import;
	bool only_dumps;
	bool met_artifact;
	bool met_other; /* a dump or a profile */
};

bool foreign_input_is_folder(const char *path);

/* Adds a file that input_file_read has looked at, or refuses it. */
int foreign_input_add_file(struct foreign_input *input, const char *path, struct input_file *file,
			   struct error *err);

/* Adds a file, or the files of a folder that hold something. */
int foreign_input_add(struct foreign_input *input, const char *path, struct error *err);

#endif
