/*
 * A bounds-checked reader, used for all binary input. It borrows its bytes. A read past the end
 * sets `failed`, and after that every read gives zero, so callers check once.
 */
#ifndef JDIAG_CORE_CURSOR_H
#define JDIAG_CORE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t count)
{
	return (struct cursor){.at = bytes ? bytes : (const void *)"", .left = bytes ? count : 0};
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Steps over `count` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, size_t count)
{
	if (cursor->failed || count > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	cursor->at += count;
	cursor->left -= count;
	return bytes;
}

/* Steps over `count` bytes and returns a new cursor over only those bytes. */
static inline struct cursor cursor_split(struct cursor *cursor, size_t count)
{
	struct cursor part = cursor_over(cursor_bytes(cursor, count), count);
	part.failed = cursor->failed;
	return part;
}

/* Copies the next bytes to `out`, which is zeroed on failure. */
bool cursor_copy(struct cursor *cursor, void *out, size_t count);

/* An unsigned little-endian number of 1 to 8 bytes. */
uint64_t cursor_le(struct cursor *cursor, size_t width);

/* The same, big-endian. */
uint64_t cursor_be(struct cursor *cursor, size_t width);

/* Base-128, least significant group first, as in Protocol Buffers. */
uint64_t cursor_long_varint(struct cursor *cursor);

/* The same, and faster for the many that have one byte. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	return cursor->left && *cursor->at < 0x80 ? *cursor_bytes(cursor, 1)
						  : cursor_long_varint(cursor);
}

#endif
