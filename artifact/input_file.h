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
	bool is_read; /* all of it is in `bytes`; otherwise only its start is, as it is stored */
	bool cut_off; /* it is read, and its gzip data is cut off */
	bool is_tar;
	bool starts_with_manifest; /* it is a tar, and begins as those do that jdiag writes */

	struct source *stream; /* for the formats that are read as streams */
	struct fd_source stored;
	struct digest_source hashed;
	struct gzip_source inflated;
	char sha256[DIGEST_TEXT_BYTES]; /* of the file as it is stored; empty until it is known */
};

/* The file's name for messages: "standard input" for "-". */
const char *input_name(const char *path);

/* A descriptor of the file, or of standard input for "-"; or -1, with errno set. */
int input_open_fd(const char *path);

/* Opens a stream, or reads the whole file if it may contain a thread dump or a profile. */
int input_file_read(struct input_file *file, const char *path, struct error *err);

/* Opens an artifact or an encrypted heap dump as a stream. Refuses any other file. */
int input_file_open_artifact(struct input_file *file, const char *path, struct error *err);

/* Opens a stream or reads only the start, from the current offset. Errors do not name the file. */
int input_file_open_fd(struct input_file *file, int fd, struct error *err);

/*
 * To set file->sha256, call the first before reading the stream and the second afterwards. That
 * reads what is left of the file.
 */
void input_file_begin_hash(struct input_file *file);
int input_file_finish_hash(struct input_file *file, struct error *err);

void input_file_deinit(struct input_file *file);

#endif
