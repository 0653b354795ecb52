/*
 * Reads and writes tar files that contain only regular files. The writer produces POSIX ustar with
 * no user names. The reader also accepts an artifact that was unpacked and packed again with GNU or
 * BSD tar. It rejects links, devices, duplicate names, and any name that could point outside the
 * directory.
 */
#ifndef JDIAG_ARTIFACT_TAR_H
#define JDIAG_ARTIFACT_TAR_H

#include "core/sink.h"
#include "core/table.h"

#define TAR_BLOCK_BYTES 512
#define TAR_END_BYTES ((size_t)2 * TAR_BLOCK_BYTES)
#define TAR_NAME_BYTES 100 /* with the NUL */
#define TAR_MAX_MEMBERS 4096

/* Borrows its bytes. */
struct tar_member {
	char name[TAR_NAME_BYTES]; /* zeroed to its end, since it is a table's key */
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

/* Makes `members` a table of struct tar_member that point into `bytes`. The caller frees it. */
int tar_read(const void *bytes, size_t count, struct table *members, struct error *err);

/* The member of this name, or NULL. */
const struct tar_member *tar_find(const struct table *members, const char *name);

#endif
