/* Reads one file or standard input into memory, or opens it as a stream; and takes off its gzip. */
#ifndef JDIAG_ARTIFACT_INPUT_FILE_H
#define JDIAG_ARTIFACT_INPUT_FILE_H

#include "artifact/digest.h"
#include "artifact/file_type.h"
#include "formats/gzip.h"

#define AUTO_INPUT_FILE __attribute__((cleanup(input_file_deinit)))

/* Not to be moved. */
struct input_file {
	struct file_type type;
	struct buffer bytes;
	char sha256[DIGEST_TEXT_BYTES]; /* of an artifact, as it is stored */
	bool is_read; /* false if its family is not wanted: no more than its start was looked at */
	bool cut_off; /* its gzip is; never so for an artifact, for which that is an error */

	/* For the families that are never held whole, wanted or not; `bytes` has only the start. */
	struct source *stream;
	struct fd_source stored;
	struct gzip_source inflated;
};

/* How messages call it: "standard input" for "-". */
const char *input_name(const char *path);

/* A descriptor of the file, or of standard input for "-"; or -1, with errno set. */
int input_open_fd(const char *path);

/* `wanted` has the bit 1 << FAMILY for each. */
int input_file_read(struct input_file *file, const char *path, unsigned wanted, struct error *err);

/* The same from where an open file stands. Errors do not name it. */
int input_file_read_fd(struct input_file *file, int fd, unsigned wanted, struct error *err);

/* Reads a whole artifact, or opens an encrypted heap dump as a stream. Refuses any other file. */
int input_file_read_artifact(struct input_file *file, const char *path, struct error *err);

void input_file_deinit(struct input_file *file);

#endif
