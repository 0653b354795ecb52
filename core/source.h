/*
 * An input stream, for data that is too large for memory. It is the counterpart of a sink. An
 * implementation has a `struct source` as the first member of its struct.
 */
#ifndef JDIAG_CORE_SOURCE_H
#define JDIAG_CORE_SOURCE_H

#include "core/cursor.h"
#include "core/sink.h"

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

/* Returns less than `count` only at the end. */
ssize_t source_fill(struct source *source, void *bytes, size_t count, struct error *err);

/* Writes all the rest to the sink. */
int source_copy(struct source *source, struct sink *out, struct error *err);

#endif
