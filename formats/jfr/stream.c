#include "formats/jfr/stream.h"

#include <sys/param.h>

#include "core/format.h"
#include "core/secret.h"

/* The size in a header is untrusted, so memory grows in these steps as the data arrives. */
#define READ_BYTES ((size_t)1 << 20)

static const char chunk_start[] = {'F', 'L', 'R', 0, 0, JFR_MAJOR};

/* At each flush the JDK puts a copy of the header into a pool: one constant, key 1, 68 bytes. */
static const char header_copy_prefix[] = {1, 1, JFR_HEADER_BYTES};

struct stream {
	struct source *in;
	struct buffer bytes;
	bool has_ended;
	bool is_cut_off; /* reported by the source */
	unsigned gaps;
};

/*
 * Reads until `count` bytes are buffered or the input ends. Input that is cut off is not an error.
 */
static int fill(struct stream *stream, size_t count, struct error *err)
{
	struct buffer *bytes = &stream->bytes;
	while (bytes->length < count && !stream->has_ended) {
		size_t before = bytes->length, wanted = MIN(count - before, READ_BYTES);
		uint8_t *space = buffer_extend(bytes, wanted);
		if (!space)
			return buffer_check(bytes, err);
		ssize_t got = stream->in->read(stream->in, space, wanted, err);
		buffer_truncate(bytes, before + (size_t)MAX(got, 0));
		if (got < 0 && err->code != ERROR_TRUNCATED)
			return -1;
		stream->is_cut_off = got < 0;
		stream->has_ended = got <= 0;
	}
	return 0;
}

static int error_unsupported_version(const struct jfr_header *header, struct error *err)
{
	if (header->major > JFR_MAJOR)
		return error_set(err, ERROR_UNSUPPORTED, "use a newer jdiag",
				 "a JFR recording in format %u.%u; jdiag reads format 2",
				 header->major, header->minor);
	return error_set(
		err, ERROR_UNSUPPORTED,
		"open it in Mission Control; recordings of OpenJDK 8u262 and later can be read",
		"a JFR recording in the old format %u.%u, of Oracle JDK %s; jdiag reads format 2",
		header->major, header->minor, header->major ? "9 and 10" : "7 and 8");
}

/* Returns the size of the whole chunk at the front, 0 if there is none, or -1. */
static ssize_t fill_chunk(struct stream *stream, struct error *err)
{
	struct cursor in = cursor_over(stream->bytes.data, stream->bytes.length);
	if (!jfr_recognise(in.at, in.left) || in.left < sizeof chunk_start + 2)
		return 0;
	struct jfr_header header = jfr_take_header(&in);
	if (header.major != JFR_MAJOR)
		return error_unsupported_version(&header, err);
	/* Until it has finished a chunk, async-profiler gives it 1 GiB and no checkpoint. */
	if (in.failed || header.size <= JFR_HEADER_BYTES || !header.checkpoint_offset)
		return 0;
	if (header.size > JFR_MAX_CHUNK_BYTES)
		return jfr_error_too_many(err, "MiB of data", JFR_MAX_CHUNK_BYTES >> 20);
	if (fill(stream, header.size, err) < 0)
		return -1;
	return stream->bytes.length < header.size ? 0 : (ssize_t)header.size;
}

/* The offset of the next thing that looks like a chunk, within `count` bytes; or 0. */
static size_t find_next(const struct buffer *bytes, size_t count)
{
	const uint8_t *end = bytes->data + count;
	for (const uint8_t *at = bytes->data + 1;
	     (at = memmem(at, (size_t)(end - at), chunk_start, sizeof chunk_start)); at++) {
		size_t offset = (size_t)(at - bytes->data);
		if (offset < sizeof header_copy_prefix ||
		    memcmp(at - sizeof header_copy_prefix, header_copy_prefix,
			   sizeof header_copy_prefix) != 0)
			return offset;
	}
	return 0;
}

static int skip_to_next_chunk(struct stream *stream, struct jfr_stats *stats, struct error *err)
{
	struct buffer *bytes = &stream->bytes;
	if (++stream->gaps > JFR_MAX_GAPS)
		return error_set(err, ERROR_LIMIT, "copy the file again, as binary",
				 "the JFR recording is cut off in more places than the limit of %d",
				 JFR_MAX_GAPS);
	for (size_t next = 0; !next && bytes->length;) {
		if (fill(stream, READ_BYTES, err) < 0)
			return -1;
		next = find_next(bytes, bytes->length);
		size_t count =
			next ? next
			     : bytes->length - (stream->has_ended ? 0
								  : sizeof header_copy_prefix +
									    sizeof chunk_start);
		stats->lost_bytes += count;
		buffer_consume(bytes, count);
	}
	return 0;
}

/* Returns 1 if the chunk was whole, 0 if not, or -1. */
static int visit_next_chunk(struct stream *stream,
			    int (*visit)(struct jfr_chunk *, void *, struct error *), void *context,
			    struct error *err)
{
	ssize_t size = fill_chunk(stream, err);
	if (size <= 0)
		return (int)size;
	__attribute__((cleanup(jfr_chunk_deinit))) struct jfr_chunk chunk = {0};
	if (jfr_chunk_init(&chunk, stream->bytes.data, (size_t)size, err) < 0)
		return err->code == ERROR_MALFORMED && find_next(&stream->bytes, (size_t)size) ? 0
											       : -1;
	if (visit(&chunk, context, err) < 0)
		return -1;
	buffer_consume(&stream->bytes, (size_t)size);
	return 1;
}

static int visit_all(struct stream *stream, struct jfr_stats *stats,
		     int (*visit)(struct jfr_chunk *, void *, struct error *), void *context,
		     struct error *err)
{
	while (fill(stream, JFR_HEADER_BYTES, err) == 0) {
		if (!stream->bytes.length)
			return 0;
		int visited = visit_next_chunk(stream, visit, context, err);
		if (visited < 0 || (!visited && skip_to_next_chunk(stream, stats, err) < 0))
			break;
		stats->chunks += (unsigned)visited;
	}
	return -1;
}

int jfr_stream(struct source *in, struct jfr_stats *stats,
	       int (*visit)(struct jfr_chunk *chunk, void *context, struct error *err),
	       void *context, struct error *err)
{
	struct stream stream = {.in = in, .bytes = secret_buffer()};
	uint64_t chunks_before = stats->chunks;
	int result = visit_all(&stream, stats, visit, context, err);
	buffer_deinit(&stream.bytes);
	stats->is_cut_off |= stream.is_cut_off || stream.gaps;
	if (result < 0 || stats->chunks > chunks_before)
		return result;
	return error_set(
		err, ERROR_TRUNCATED,
		"copy the file again; if the JVM is still running, get a new recording with: jcmd "
		"PID JFR.dump",
		"the JFR recording is cut off within its first chunk, so none of it can be read");
}

bool jfr_recognise(const void *bytes, size_t count)
{
	return count >= sizeof JFR_MAGIC && memcmp(bytes, JFR_MAGIC, sizeof JFR_MAGIC) == 0;
}

bool jfr_stats_explain_loss(const struct jfr_stats *stats, struct error *loss)
{
	if (stats->is_cut_off)
		error_set(loss, ERROR_TRUNCATED, "copy the file again",
			  "the JFR recording is cut off: %s read, and the other %s skipped",
			  format_plural(stats->chunks, "whole chunk").text,
			  format_bytes((double)stats->lost_bytes).text);
	return stats->is_cut_off;
}
