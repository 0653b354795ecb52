/*
 * Reads and writes tar files that contain only regular files. The writer produces POSIX ustar with
 * no user names. The reader also accepts an artifact that was unpacked and packed again with GNU or
 * BSD tar. It rejects links, devices, duplicate names, and any name that could point outside the
 * directory.
 */
#ifndef JDIAG_ARTIFACT_TAR_H
#define JDIAG_ARTIFACT_TAR_H

#include "core/source.h"
#include "core/table.h"

#define TAR_BLOCK_BYTES 512
#define TAR_END_BYTES ((size_t)2 * TAR_BLOCK_BYTES)
#define TAR_NAME_BYTES 100 /* with the NUL */
#define TAR_MAX_MEMBERS 4096
#define TAR_MAX_MEMBER_BYTES (UINT64_C(8) << 30) /* what the header has digits for */

#define AUTO_TAR_READER __attribute__((cleanup(tar_reader_deinit)))

/* A member to write. Borrows its bytes. */
struct tar_member {
	char name[TAR_NAME_BYTES];
	const void *bytes;
	size_t size;
};

/* The space that a member of this size needs, with its header and padding. */
uint64_t tar_member_bytes(size_t size);

/* A member is a header, `size` bytes that the caller writes, and padding. */
int tar_write_header(struct sink *out, const char *name, size_t size, int64_t unix_ns,
		     struct error *err);
int tar_write_padding(struct sink *out, size_t size, struct error *err);
int tar_write_end(struct sink *out, struct error *err);

bool tar_recognise(const void *bytes, size_t count);

/* Reads a tar from start to end. Borrows its source. */
struct tar_reader {
	/* The current member. If the tar is cut off, `content` ends early and tar_next fails. */
	char name[TAR_NAME_BYTES]; /* zeroed to its end, so that it can be a table's key */
	uint64_t size;
	struct limited_source content;

	struct table names;
};

void tar_reader_init(struct tar_reader *reader, struct source *in);
void tar_reader_deinit(struct tar_reader *reader);

/* Returns 1 at the next member, or -1. Returns 0 once it has read the source to its end. */
int tar_next(struct tar_reader *reader, struct error *err);

#endif
