#include "formats/hprof/pass.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

int stream_init(struct stream *stream, struct hprof *hprof, struct source *in, struct error *err)
{
	*stream = (struct stream){
		.hprof = hprof, .in = in, .err = err, .buffer = malloc(STREAM_BUFFER_BYTES)};
	return stream->buffer ? 0 : error_no_memory(err);
}

void stream_deinit(struct stream *stream)
{
	if (stream->buffer)
		explicit_bzero(stream->buffer, stream->used);
	free(stream->buffer);
}

static void fail(struct stream *stream)
{
	stream->has_failed = true;
	stream->written = stream->end = stream->at;
}

void stream_set_output(struct stream *stream, struct sink *out)
{
	if (!stream->has_failed && stream->out &&
	    sink_write(stream->out, stream->buffer + stream->written, stream->at - stream->written,
		       stream->err) < 0)
		fail(stream);
	stream->written = stream->at;
	stream->out = out;
}

bool stream_fill(struct stream *stream, size_t count)
{
	if (stream->end - stream->at >= count)
		return true;
	stream_set_output(stream, stream->out);
	memmove(stream->buffer, stream->buffer + stream->at, stream->end - stream->at);
	stream->buffer_offset += stream->at;
	stream->end -= stream->at;
	stream->written = stream->at = 0;
	while (!stream->has_failed && stream->end < count) {
		ssize_t got = stream->in->read(stream->in, stream->buffer + stream->end,
					       STREAM_BUFFER_BYTES - stream->end, stream->err);
		if (got < 0)
			fail(stream);
		if (got <= 0)
			return false;
		stream->end += (size_t)got;
		stream->used = MAX(stream->used, stream->end);
	}
	return !stream->has_failed;
}

void stream_fail_damaged(struct stream *stream, const char *what)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_MALFORMED, "copy the file again, as binary",
			  "the heap dump is damaged: %s before byte %" PRIu64 " does not parse",
			  what, stream_offset(stream));
	fail(stream);
}

void stream_fail_too_many(struct stream *stream, const char *things, uint32_t limit)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_LIMIT, "a class histogram has no such limit",
			  "the heap dump has more %s than the limit of %u", things, limit);
	fail(stream);
}

void stream_fail_truncated(struct stream *stream)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_TRUNCATED,
			  "copy the file again; see whether the JVM's disk ran full",
			  "the heap dump is cut off after %" PRIu64 " bytes",
			  stream->buffer_offset + stream->end);
	fail(stream);
}

uint64_t stream_take_number(struct stream *stream, size_t width)
{
	struct cursor bytes = cursor_over(stream_take(stream, width), width);
	return cursor_be(&bytes, width);
}

static void stream_advance(struct stream *stream, uint64_t count, bool zeroes)
{
	while (count && !stream->has_failed) {
		size_t part = MIN(count, MAX(stream->end - stream->at, 1));
		uint8_t *bytes = stream_take(stream, part);
		if (bytes && zeroes)
			memset(bytes, 0, part);
		count -= part;
	}
}

void stream_copy(struct stream *stream, uint64_t count)
{
	stream_advance(stream, count, false);
}

void stream_zero(struct stream *stream, uint64_t count)
{
	stream_advance(stream, count, true);
}

void stream_take_name(struct stream *stream, uint32_t kind)
{
	struct hprof_name name = {stream_take_number(stream, stream->hprof->id_bytes), kind};
	if (table_intern(&stream->hprof->names, &name) == TABLE_NONE)
		stream_fail_too_many(stream, "names", HPROF_MAX_NAMES);
}
