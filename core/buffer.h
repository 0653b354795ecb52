/*
 * A growable byte buffer. All output is built in one. A zeroed buffer is empty and ready for use.
 * It keeps its first failure and ignores later writes, so callers check once, at the end. The bytes
 * are always followed by a NUL that `length` does not count.
 */
#ifndef JDIAG_CORE_BUFFER_H
#define JDIAG_CORE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/error.h"

#define BUFFER_MAX_BYTES ((size_t)1 << 30)
#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit)))

struct buffer {
	uint8_t *data;
	size_t length;
	size_t capacity;
	enum error_code failure; /* ERROR_MEMORY or ERROR_LIMIT */
	bool is_secret;		 /* see secret.h */
};

void buffer_deinit(struct buffer *buffer);

/* Moves the contents to the result and leaves the buffer empty. Both keep `is_secret`. */
struct buffer buffer_take(struct buffer *buffer);

/* Shortens to `length` bytes, keeping the memory and any failure. */
void buffer_truncate(struct buffer *buffer, size_t length);

/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Adds `count` uninitialised bytes and returns them, or NULL after a failure. */
uint8_t *buffer_extend(struct buffer *buffer, size_t count);

void buffer_append(struct buffer *buffer, const void *bytes, size_t count);
/* buffer_append as a jansson callback. Always returns 0, because the buffer keeps any failure. */
int buffer_append_callback(const char *text, size_t length, void *buffer);

void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
/* An unsigned big-endian number of 1 to 8 bytes. */
void buffer_append_be(struct buffer *buffer, uint64_t value, size_t width);
/* Base-128, least significant group first, as in Protocol Buffers. */
void buffer_append_varint(struct buffer *buffer, uint64_t value);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Copies the failure of a temporary buffer, whose contents were used to build this one. */
static inline void buffer_propagate_failure(struct buffer *buffer, const struct buffer *helper)
{
	buffer->failure = buffer->failure ? buffer->failure : helper->failure;
}

/* The bytes as a C string; never NULL. Valid until the next write. */
const char *buffer_text(const struct buffer *buffer);

int buffer_check(const struct buffer *buffer, struct error *err);

/* One read(). Returns the count, 0 at the end, or -1; ERROR_LIMIT once length passes max_bytes. */
ssize_t buffer_read_from(struct buffer *buffer, int fd, size_t max_bytes, struct error *err);

/* Reads a file or a blocking pipe to its end. */
int buffer_read_all(struct buffer *buffer, int fd, size_t max_bytes, struct error *err);

#endif
