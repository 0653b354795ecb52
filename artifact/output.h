/*
 * The destination of an artifact, a key, a legal hold or a report. A file is created atomically: it
 * appears complete, synced and with mode 0600, or not at all. It never replaces a file that has
 * content. A pipe, a device or standard output is written directly.
 */
#ifndef JDIAG_ARTIFACT_OUTPUT_H
#define JDIAG_ARTIFACT_OUTPUT_H

#include <limits.h>

#include "core/sink.h"

#define AUTO_OUTPUT __attribute__((cleanup(output_deinit)))

enum output_kind {
	OUTPUT_NONE,
	OUTPUT_FILE,
	OUTPUT_DIRECTORY, /* a file in a directory; output_begin gives its name */
	OUTPUT_STDOUT,
	OUTPUT_STREAM,
};

struct output {
	enum output_kind kind;
	char path[PATH_MAX]; /* for messages too: "standard output" for OUTPUT_STDOUT */
	struct fd_sink sink; /* usable after output_begin */
	int directory_fd;    /* the file's directory; -1 for a stream */
	char temporary[32];  /* the file's name until it is committed; empty if it has none */
};

/* True for "-", and for any other name of standard output. */
bool output_is_stdout(const char *path);

/*
 * Checks that writing will work, and leaves no file behind. `path` is a file, a directory, "-", or
 * NULL for the current directory. Opening a FIFO waits for its reader.
 */
int output_prepare(struct output *output, const char *path, struct error *err);

/* Drops whatever was not committed. */
void output_deinit(struct output *output);

/* Opens the sink. `name` is used only for OUTPUT_DIRECTORY. */
int output_begin(struct output *output, const char *name, struct error *err);

/* Syncs the file and gives it its name. ERROR_BUSY if another has taken the name meanwhile. */
int output_commit(struct output *output, struct error *err);

/* Like output_commit, but if the name is taken it tries NAME.1, NAME.2... and updates `path`. */
int output_commit_numbered(struct output *output, struct error *err);

#endif
