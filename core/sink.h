/*
 * An output stream, such as a file, a buffer, a compressor or a cipher. An implementation has a
 * `struct sink` as the first member of its struct. A write takes all the bytes or fails.
 */
#ifndef JDIAG_CORE_SINK_H
#define JDIAG_CORE_SINK_H

#include "core/buffer.h"

struct sink {
	int (*write)(struct sink *sink, const void *bytes, size_t count, struct error *err);
};

/* Borrows a blocking descriptor. `name` is used in error messages. */
struct fd_sink {
	struct sink sink;
	int fd;
	const char *name;
};

/* Borrows a buffer. */
struct buffer_sink {
	struct sink sink;
	struct buffer *buffer;
};

struct fd_sink sink_to_fd(int fd, const char *name);
struct buffer_sink sink_to_buffer(struct buffer *buffer);

int sink_write(struct sink *sink, const void *bytes, size_t count, struct error *err);

/* Checks the buffer, writes it out and empties it. */
int sink_drain(struct sink *sink, struct buffer *buffer, struct error *err);

/* Like sink_drain, but only if the buffer has enough for an efficient write. Use it in loops. */
int sink_drain_when_full(struct sink *sink, struct buffer *buffer, struct error *err);

#endif
