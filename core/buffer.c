#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define VARINT_MAX_BYTES 10
#define PAGE_BYTES ((size_t)4096)
#define READ_MIN_BYTES 4096
#define READ_MAX_BYTES ((size_t)256 * 1024)

struct buffer buffer_take(struct buffer *buffer)
{
	struct buffer taken = *buffer;
	*buffer = (struct buffer){.is_secret = taken.is_secret};
	return taken;
}

void buffer_deinit(struct buffer *buffer)
{
	struct buffer old = buffer_take(buffer);
	if (!old.is_secret) {
		free(old.data);
	} else if (old.data) {
		explicit_bzero(old.data, old.capacity);
		munmap(old.data, old.capacity);
	}
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
	if (length >= buffer->length)
		return;
	buffer->length = length;
	buffer->data[length] = 0;
}

void buffer_consume(struct buffer *buffer, size_t count)
{
	size_t left = count < buffer->length ? buffer->length - count : 0;
	if (left && count)
		memmove(buffer->data, buffer->data + count, left);
	if (buffer->is_secret && left < buffer->length)
		explicit_bzero(buffer->data + left, buffer->length - left);
	buffer_truncate(buffer, left);
}

/* realloc can leave a copy in freed memory, and copying by hand would need twice the memory. */
static uint8_t *remap(const struct buffer *buffer, size_t capacity)
{
	void *pages = buffer->data
			      ? mremap(buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE)
			      : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return pages == MAP_FAILED ? NULL : pages;
}

/* Separate from reserve(), so that reserve() is small enough to inline. */
__attribute__((noinline)) static bool grow(struct buffer *buffer, size_t needed)
{
	/*
	 * A secret buffer grows in small steps: remapping is cheap, but wiping touches all unused
	 * capacity.
	 */
	size_t capacity = buffer->capacity + (buffer->is_secret ? buffer->capacity / 16 + PAGE_BYTES
								: buffer->capacity / 2 + 128);
	if (capacity < needed)
		capacity = needed;
	uint8_t *data =
		buffer->is_secret ? remap(buffer, capacity) : realloc(buffer->data, capacity);
	if (!data) {
		buffer->failure = ERROR_MEMORY;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

static bool reserve(struct buffer *buffer, size_t count)
{
	if (buffer->failure)
		return false;
	if (count > BUFFER_MAX_BYTES - buffer->length) {
		buffer->failure = ERROR_LIMIT;
		return false;
	}
	size_t needed = buffer->length + count + 1;
	return needed <= buffer->capacity || grow(buffer, needed);
}

uint8_t *buffer_extend(struct buffer *buffer, size_t count)
{
	if (!reserve(buffer, count))
		return NULL;
	uint8_t *added = buffer->data + buffer->length;
	buffer->length += count;
	buffer->data[buffer->length] = 0;
	return added;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t count)
{
	uint8_t *added = buffer_extend(buffer, count);
	if (added && count)
		memcpy(added, bytes, count);
}

int buffer_append_callback(const char *text, size_t length, void *buffer)
{
	buffer_append(buffer, text, length);
	return 0;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
	buffer_append(buffer, &byte, 1);
}

void buffer_append_be(struct buffer *buffer, uint64_t value, size_t width)
{
	while (width--)
		buffer_append_byte(buffer, (uint8_t)(value >> 8 * width));
}

void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
	bool has_space = !buffer->failure && buffer->capacity - buffer->length > VARINT_MAX_BYTES &&
			 buffer->length < BUFFER_MAX_BYTES - VARINT_MAX_BYTES;
	if (!has_space && !reserve(buffer, VARINT_MAX_BYTES))
		return;
	uint8_t *at = buffer->data + buffer->length;
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	*at = 0;
	buffer->length = (size_t)(at - buffer->data);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t wanted = 64; reserve(buffer, wanted);) {
		size_t space = buffer->capacity - buffer->length;
		va_list args;
		va_start(args, format);
		int count = vsnprintf((char *)buffer->data + buffer->length, space, format, args);
		va_end(args);
		if (count >= 0 && (size_t)count < space) {
			buffer->length += (size_t)count;
			return;
		}
		buffer->data[buffer->length] = 0;
		wanted = count < 0 ? SIZE_MAX : (size_t)count;
	}
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->length ? (const char *)buffer->data : "";
}

int buffer_check(const struct buffer *buffer, struct error *err)
{
	if (buffer->failure == ERROR_LIMIT)
		return error_set(err, ERROR_LIMIT, "use a shorter duration or fewer threads",
				 "the data is larger than the limit of %zu MiB",
				 BUFFER_MAX_BYTES >> 20);
	return buffer->failure ? error_no_memory(err) : 0;
}

ssize_t buffer_read_from(struct buffer *buffer, int fd, size_t max_bytes, struct error *err)
{
	if (!reserve(buffer, READ_MIN_BYTES))
		return buffer_check(buffer, err);
	size_t space = buffer->capacity - buffer->length - 1;
	if (space > READ_MAX_BYTES)
		space = READ_MAX_BYTES;

	ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer->data + buffer->length, space));
	if (count > 0)
		buffer->length += (size_t)count;
	buffer->data[buffer->length] = 0;
	if (count < 0)
		return error_from_errno(err, NULL, "cannot read");
	if (buffer->length > max_bytes)
		return error_set(err, ERROR_LIMIT, NULL, "larger than the limit of %zu KiB",
				 max_bytes >> 10);
	return count;
}

int buffer_read_all(struct buffer *buffer, int fd, size_t max_bytes, struct error *err)
{
	for (;;) {
		ssize_t count = buffer_read_from(buffer, fd, max_bytes, err);
		if (count <= 0)
			return (int)count;
	}
}
