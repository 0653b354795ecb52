/*
 * One pass over a stream of records, which the files of the scrubber share. Input moves through a
 * window, where it is changed in place before it goes on. A pass remembers its first failure, and
 * from then on gives only zeros.
 */
#ifndef JDIAG_FORMATS_HPROF_PASS_H
#define JDIAG_FORMATS_HPROF_PASS_H

#include "formats/hprof.h"

#define STREAM_BUFFER_BYTES ((size_t)1 << 20)
#define AUTO_STREAM __attribute__((cleanup(stream_deinit)))

#define HEADER_VERSION_BYTES 19 /* with a NUL; the size of an id and a time follow */
#define HEADER_BYTES (HEADER_VERSION_BYTES + 4 + 8)

enum hprof_tag {
	TAG_SYMBOL = 0x01,
	TAG_LOAD_CLASS = 0x02,
	TAG_FRAME = 0x04,
	TAG_TRACE = 0x05,
	TAG_HEAP = 0x0c,
	TAG_SEGMENT = 0x1c,
	TAG_HEAP_END = 0x2c,
};

struct stream {
	struct hprof *hprof;
	struct source *in;
	struct sink *out; /* where what is taken goes; NULL for nowhere */
	struct error *err;
	bool has_failed;

	uint8_t *buffer;
	size_t written, at, end, used; /* offsets in it */
	uint64_t buffer_offset;	       /* in the input */
};

/* A symbol that is in use, and as what. */
struct hprof_name {
	uint64_t id;
	uint32_t kind; /* enum string_kind, or NAME_DESCRIPTOR */
} __attribute__((packed));

#define NAME_DESCRIPTOR STRING_KIND_COUNT

int stream_init(struct stream *stream, struct hprof *hprof, struct source *in, struct error *err);
void stream_deinit(struct stream *stream);

/* Passes on what has been taken, and sends what follows to `out`. */
void stream_set_output(struct stream *stream, struct sink *out);

/* Has the next `count` bytes, at most a window, ready at `at`; false at the end of the input. */
bool stream_fill(struct stream *stream, size_t count);

/* Fails the pass. `what` is like "an object". */
void stream_fail_damaged(struct stream *stream, const char *what);
void stream_fail_too_many(struct stream *stream, const char *things, uint32_t limit);
void stream_fail_truncated(struct stream *stream);

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->buffer_offset + stream->at;
}

/* The next bytes, which can be changed until more are asked for; or NULL, failing the pass. */
static inline uint8_t *stream_take(struct stream *stream, size_t count)
{
	if (stream->end - stream->at < count && !stream_fill(stream, count)) {
		stream_fail_truncated(stream);
		return NULL;
	}
	stream->at += count;
	return stream->buffer + stream->at - count;
}

uint64_t stream_take_number(struct stream *stream, size_t width);

/* Any number of bytes. */
void stream_copy(struct stream *stream, uint64_t count);
void stream_zero(struct stream *stream, uint64_t count);

/* Takes a symbol's id, and notes that it is in use. */
void stream_take_name(struct stream *stream, uint32_t kind);

/* objects.c */
void hprof_init_classes(struct hprof *hprof);

/* Scrubs the records of a heap, or of a segment of one, that is this long. */
void scrub_heap_records(struct stream *stream, uint64_t count);

#endif
