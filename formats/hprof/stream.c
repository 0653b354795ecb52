#include "formats/hprof/stream.h"

#include <inttypes.h>
#include <sys/param.h>

int hprof_stream_init(struct hprof_stream *stream, struct source *in, struct error *err)
{
	*stream = (struct hprof_stream){.in = in, .err = err, .buffer = malloc(HPROF_BUFFER_BYTES)};
	return stream->buffer ? 0 : error_no_memory(err);
}

void hprof_stream_deinit(struct hprof_stream *stream)
{
	if (stream->buffer)
		explicit_bzero(stream->buffer, stream->used);
	free(stream->buffer);
	stream->buffer = NULL;
}

void hprof_stream_fail(struct hprof_stream *stream)
{
	stream->has_failed = true;
	stream->written = stream->end = stream->at;
}

void hprof_stream_set_output(struct hprof_stream *stream, struct sink *out)
{
	if (!stream->has_failed && stream->out &&
	    sink_write(stream->out, stream->buffer + stream->written, stream->at - stream->written,
		       stream->err) < 0)
		hprof_stream_fail(stream);
	stream->written = stream->at;
	stream->out = out;
}

bool hprof_stream_fill(struct hprof_stream *stream, size_t count)
{
	if (stream->end - stream->at >= count)
		return true;
	hprof_stream_set_output(stream, stream->out);
	memmove(stream->buffer, stream->buffer + stream->at, stream->end - stream->at);
	stream->buffer_offset += stream->at;
	stream->end -= stream->at;
	stream->written = stream->at = 0;
	while (!stream->has_failed && stream->end < count) {
		ssize_t got = stream->in->read(stream->in, stream->buffer + stream->end,
					       HPROF_BUFFER_BYTES - stream->end, stream->err);
		if (got < 0)
			hprof_stream_fail(stream);
		if (got <= 0)
			return false;
		stream->end += (size_t)got;
		stream->used = MAX(stream->used, stream->end);
	}
	return !stream->has_failed;
}

void hprof_stream_fail_damaged(struct hprof_stream *stream, const char *what)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_MALFORMED, "copy the file again, as binary",
			  "the heap dump is damaged: %s before byte %" PRIu64 " does not parse",
			  what, hprof_stream_offset(stream));
	hprof_stream_fail(stream);
}

void hprof_stream_fail_too_many(struct hprof_stream *stream, const char *things, uint64_t limit)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_LIMIT, "a class histogram has no such limit",
			  "the heap dump has more %s than the limit of %" PRIu64, things, limit);
	hprof_stream_fail(stream);
}

void hprof_stream_fail_truncated(struct hprof_stream *stream)
{
	if (!stream->has_failed)
		error_set(stream->err, ERROR_TRUNCATED,
			  "copy the file again; check whether the JVM's disk became full",
			  "the heap dump is cut off after %" PRIu64 " bytes",
			  stream->buffer_offset + stream->end);
	hprof_stream_fail(stream);
}

void hprof_stream_fail_no_memory(struct hprof_stream *stream)
{
	if (!stream->has_failed)
		error_no_memory(stream->err);
	hprof_stream_fail(stream);
}

void hprof_stream_advance(struct hprof_stream *stream, uint64_t count, bool zeroes)
{
	while (count && !stream->has_failed) {
		size_t part = MIN(count, MAX(stream->end - stream->at, 1));
		uint8_t *bytes = hprof_stream_take(stream, part);
		if (bytes && zeroes)
			memset(bytes, 0, part);
		count -= part;
	}
}
