/*
 * The bytes of a heap dump. They go through a buffer, where they can be changed in place before
 * they are written to `out`. A stream keeps its first failure, and after that every read gives
 * zeros.
 */
#ifndef JDIAG_FORMATS_HPROF_STREAM_H
#define JDIAG_FORMATS_HPROF_STREAM_H

#include <endian.h>
#include <string.h>

#include "core/source.h"

#define HPROF_MAX_INSTANCE_BYTES (1U << 20)

/* The most that can be taken at once: the largest instance, with the start of its record. */
#define HPROF_BUFFER_BYTES ((size_t)HPROF_MAX_INSTANCE_BYTES + 64)

struct hprof_stream {
	struct source *in;
	struct sink *out; /* receives the bytes that are taken; NULL discards them */
	struct error *err;
	bool has_failed;

	uint8_t *buffer;
	size_t written, at, end, used; /* offsets in `buffer` */
	uint64_t buffer_offset;	       /* of `buffer` in the input */
};

/* Borrows `in` and `err`. hprof_stream_deinit wipes the buffer. */
int hprof_stream_init(struct hprof_stream *stream, struct source *in, struct error *err);
void hprof_stream_deinit(struct hprof_stream *stream);

/* Writes the bytes that have been taken, and sends the bytes after them to `out`. */
void hprof_stream_set_output(struct hprof_stream *stream, struct sink *out);

/* Makes `count` bytes available at `at`. Returns false at the end. */
bool hprof_stream_fill(struct hprof_stream *stream, size_t count);

/* For a caller that has filled `err`. The others fill it, unless the stream has failed before. */
void hprof_stream_fail(struct hprof_stream *stream);

/* `what` names the damaged part, such as "an array". */
void hprof_stream_fail_damaged(struct hprof_stream *stream, const char *what);
void hprof_stream_fail_too_many(struct hprof_stream *stream, const char *things, uint64_t limit);
void hprof_stream_fail_truncated(struct hprof_stream *stream);
void hprof_stream_fail_no_memory(struct hprof_stream *stream);

/* Takes any number of bytes, and sets them to zero if `zeroes` is set. */
void hprof_stream_advance(struct hprof_stream *stream, uint64_t count, bool zeroes);

static inline uint64_t hprof_stream_offset(const struct hprof_stream *stream)
{
	return stream->buffer_offset + stream->at;
}

/* Returns the next bytes, which may be changed until the next read. On failure returns NULL. */
static inline uint8_t *hprof_stream_peek(struct hprof_stream *stream, size_t count)
{
	if (stream->end - stream->at < count && !hprof_stream_fill(stream, count)) {
		hprof_stream_fail_truncated(stream);
		return NULL;
	}
	return stream->buffer + stream->at;
}

/* The same, and steps over them. */
static inline uint8_t *hprof_stream_take(struct hprof_stream *stream, size_t count)
{
	uint8_t *bytes = hprof_stream_peek(stream, count);
	stream->at += bytes ? count : 0;
	return bytes;
}

/* A big-endian number of 1, 2, 4 or 8 bytes. Each object has several, so this is inline. */
static inline uint64_t hprof_number(const uint8_t *bytes, size_t width)
{
	uint64_t wide;
	uint32_t narrow;
	if (width == sizeof wide) {
		memcpy(&wide, bytes, sizeof wide);
		return be64toh(wide);
	}
	if (width == sizeof narrow) {
		memcpy(&narrow, bytes, sizeof narrow);
		return be32toh(narrow);
	}
	return width == 2 ? (uint64_t)bytes[0] << 8 | bytes[1] : bytes[0];
}

static inline uint64_t hprof_stream_take_number(struct hprof_stream *stream, size_t width)
{
	const uint8_t *bytes = hprof_stream_take(stream, width);
	return bytes ? hprof_number(bytes, width) : 0;
}

static inline void hprof_stream_skip(struct hprof_stream *stream, uint64_t count)
{
	hprof_stream_advance(stream, count, false);
}

#endif
