/*
 * Where an artifact, a key, a hold or a report goes. A file appears whole, synced and with mode
 * 0600, or not at all, and never takes the place of one that has content. A pipe, a device or
 * standard output is written as it is.
 */
#ifndef JDIAG_ARTIFACT_OUTPUT_H
#define JDIAG_ARTIFACT_OUTPUT_H

#include <limits.h>

#include "core/sink.h"

#define AUTO_OUTPUT __attribute__((cleanup(output_deinit)))

enum output_kind {
	OUTPUT_NONE,
	OUTPUT_FILE,
	OUTPUT_DIRECTORY, /* a file whose name the caller has yet to give */
	OUTPUT_STDOUT,
	OUTPUT_STREAM,
};

struct output {
	enum output_kind kind;
	char path[PATH_MAX]; /* for messages too: "standard output" for OUTPUT_STDOUT */
	struct fd_sink sink; /* usable after output_begin */
	int directory_fd;    /* -1 unless it is to be a file */
	char temporary[32];  /* the file's name until it is committed; empty if it has none */
};

/* True for "-", and for any other name of standard output. */
bool output_is_stdout(const char *path);

/*
 * Finds out now whether writing will work, leaving nothing behind. `path` is a file, a folder,
 * "-", or NULL for the current folder. Opening a FIFO waits for its reader.
 */
int output_prepare(struct output *output, const char *path, struct error *err);

/* Drops whatever was not committed. */
void output_deinit(struct output *output);

/* Opens the sink. `name` is used only for OUTPUT_DIRECTORY. */
int output_begin(struct output *output, const char *name, struct error *err);

/* Syncs the file and gives it its name. ERROR_BUSY if another has taken the name meanwhile. */
int output_commit(struct output *output, struct error *err);

/* As output_commit, but falls back on NAME.1, NAME.2 and so on, and updates `path`. */
int output_commit_numbered(struct output *output, struct error *err);

#endif
