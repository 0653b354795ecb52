/*
 * An input stream, for data that is too large for memory. It is the counterpart of a sink. An
 * implementation has a `struct source` as the first member of its struct.
 */
#ifndef JDIAG_CORE_SOURCE_H
#define JDIAG_CORE_SOURCE_H

#include "core/cursor.h"
#include "core/sink.h"

#define SOURCE_PEEK_MAX_BYTES 4096

struct source {
	/* Returns at least one byte and at most `count`; 0 at the end; or -1. */
	ssize_t (*read)(struct source *source, void *bytes, size_t count, struct error *err);
};

/* Reads `head` first, and then a blocking descriptor. Borrows both. */
struct fd_source {
	struct source source;
	struct cursor head;
	int fd;
};

/* `fd` is -1 for none. */
struct fd_source source_of(const void *head, size_t count, int fd);

/* Reads at most `left` bytes of another source, which it borrows. */
struct limited_source {
	struct source source;
	struct source *in;
	uint64_t left;
};

struct limited_source source_limit(struct source *in, uint64_t count);

/* Reads all of another source, whose first bytes can be examined in advance. Borrows it. */
struct peeked_source {
	struct source source;
	struct source *in;
	size_t head_bytes; /* less than was asked for only if that is all of the source */
	size_t used;
	uint8_t head[SOURCE_PEEK_MAX_BYTES];
};

int source_peek(struct peeked_source *peeked, struct source *in, size_t count, struct error *err);

/* Returns less than `count` only at the end. */
ssize_t source_fill(struct source *source, void *bytes, size_t count, struct error *err);

/* The same, to the end of a buffer. */
ssize_t source_append(struct source *source, struct buffer *out, size_t count, struct error *err);

/* Reads all the rest and drops it. */
int source_discard(struct source *source, struct error *err);

/* Writes all the rest to the sink, unless that is NULL. */
int source_copy(struct source *source, struct sink *out, struct error *err);

#endif
