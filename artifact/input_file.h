/*
 * Opens one input file or standard input, detects its type and removes any gzip. It is then read
 * into memory, or opened as a stream if its type can have any size.
 */
#ifndef JDIAG_ARTIFACT_INPUT_FILE_H
#define JDIAG_ARTIFACT_INPUT_FILE_H

#include "artifact/digest.h"
#include "artifact/file_type.h"
#include "core/gzip.h"

#define AUTO_INPUT_FILE __attribute__((cleanup(input_file_deinit)))

/* It points into itself, so it must not be copied or moved. */
struct input_file {
	struct file_type type;
	struct buffer bytes;
	char sha256[DIGEST_TEXT_BYTES]; /* of an artifact, as it is stored */
	bool is_read; /* false if its format is not wanted; then only its start was read */
	bool cut_off; /* its gzip data is cut off; for an artifact, that is an error instead */

	/*
	 * Set for the formats that are read as streams, even if they are not wanted. `bytes` then
	 * has only the start of the file.
	 */
	struct source *stream;
	struct fd_source stored;
	struct gzip_source inflated;
};

/* The file's name for messages: "standard input" for "-". */
const char *input_name(const char *path);

/* A descriptor of the file, or of standard input for "-"; or -1, with errno set. */
int input_open_fd(const char *path);

/* `wanted` has the bit 1 << FORMAT for each enum file_format that should be read. */
int input_file_read(struct input_file *file, const char *path, unsigned wanted, struct error *err);

/* The same for an open file, from its current offset. Errors do not name the file. */
int input_file_read_fd(struct input_file *file, int fd, unsigned wanted, struct error *err);

/* Reads a whole artifact, or opens an encrypted heap dump as a stream. Refuses any other file. */
int input_file_read_artifact(struct input_file *file, const char *path, struct error *err);

void input_file_deinit(struct input_file *file);

#endif
