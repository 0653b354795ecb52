#include "core/gzip.h"

#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

#include "core/secret.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)     /* the 16 selects gzip's framing */
#define ZLIB_CALL_MAX_BYTES ((size_t)1 << 30) /* zlib counts in 32 bits */

#define LEVEL_FASTEST 1
#define LEVEL_DEFAULT 6

/* RFC 1952 */
#define METHOD_DEFLATE 8
#define FLAG_COMMENT 0x10
#define SYSTEM_UNIX 3

static int write_member(struct gzip_sink *gzip, struct error *err)
{
	const char *plain = buffer_text(&gzip->pending);
	size_t count = gzip->pending.length;
	if (!gzip->compressor && !(gzip->compressor = libdeflate_alloc_compressor(gzip->level)))
		return error_no_memory(err);
	size_t capacity = libdeflate_deflate_compress_bound(gzip->compressor, count);
	AUTO_FREE uint8_t *packed = malloc(capacity);
	if (!packed)
		return error_no_memory(err);
	size_t packed_bytes =
		libdeflate_deflate_compress(gzip->compressor, plain, count, packed, capacity);

	const char *comment = gzip->has_written ? NULL : gzip->comment;
	const uint8_t header[] = {0x1f, 0x8b, METHOD_DEFLATE,
				  comment ? FLAG_COMMENT : 0, [9] = SYSTEM_UNIX};
	const uint32_t trailer[] = {htole32(libdeflate_crc32(0, plain, count)),
				    htole32((uint32_t)count)};
	gzip->has_written = true;
	buffer_truncate(&gzip->pending, 0);
	if (sink_write(gzip->out, header, sizeof header, err) < 0 ||
	    sink_write(gzip->out, comment, comment ? strlen(comment) + 1 : 0, err) < 0 ||
	    sink_write(gzip->out, packed, packed_bytes, err) < 0)
		return -1;
	return sink_write(gzip->out, trailer, sizeof trailer, err);
}

static int write_deflated(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct gzip_sink *gzip = (struct gzip_sink *)sink;
	for (struct cursor in = cursor_over(bytes, count); in.left;) {
		size_t taken = MIN(in.left, gzip->member_bytes - gzip->pending.length);
		buffer_append(&gzip->pending, cursor_bytes(&in, taken), taken);
		if (buffer_check(&gzip->pending, err) < 0 ||
		    (gzip->pending.length == gzip->member_bytes && write_member(gzip, err) < 0))
			return -1;
	}
	return 0;
}

void gzip_sink_init(struct gzip_sink *gzip, struct sink *out)
{
	*gzip = (struct gzip_sink){.sink.write = write_deflated,
				   .out = out,
				   .member_bytes = GZIP_MEMBER_BYTES,
				   .level = LEVEL_DEFAULT,
				   .pending = secret_buffer()};
}

void gzip_sink_deinit(struct gzip_sink *gzip)
{
	libdeflate_free_compressor(gzip->compressor);
	gzip->compressor = NULL;
	buffer_deinit(&gzip->pending);
}

void gzip_sink_use_fastest(struct gzip_sink *gzip)
{
	gzip->level = LEVEL_FASTEST;
}

int gzip_sink_finish(struct gzip_sink *gzip, struct error *err)
{
	return gzip->pending.length || !gzip->has_written ? write_member(gzip, err) : 0;
}

bool gzip_recognise(const void *bytes, size_t count)
{
	const uint8_t *at = bytes;
	return count >= 2 && at[0] == 0x1f && at[1] == 0x8b;
}

static ssize_t read_inflated(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct gzip_source *gzip = (struct gzip_source *)source;
	z_stream *stream = gzip->stream;
	stream->next_out = bytes;
	stream->avail_out = (uInt)MIN(count, ZLIB_CALL_MAX_BYTES);
	while (count && stream->next_out == bytes) {
		if (!stream->avail_in) {
			ssize_t got =
				gzip->in->read(gzip->in, gzip->block, sizeof gzip->block, err);
			if (got < 0 || (!got && gzip->is_between_members))
				return got;
			stream->next_in = gzip->block;
			stream->avail_in = (uInt)got;
		}
		int status = inflate(stream, Z_NO_FLUSH);
		if (status == Z_MEM_ERROR)
			return error_no_memory(err);
		if (status == Z_BUF_ERROR)
			return error_set(err, ERROR_TRUNCATED, "copy the file again",
					 "the gzip data is cut off");
		if (status != Z_OK && status != Z_STREAM_END)
			return error_set(err, ERROR_MALFORMED, "copy the file again",
					 "the gzip data is damaged");
		gzip->is_between_members = status == Z_STREAM_END;
		if (gzip->is_between_members)
			inflateReset(stream);
	}
	return stream->next_out - (uint8_t *)bytes;
}

int gzip_source_init(struct gzip_source *gzip, struct source *in, struct error *err)
{
	*gzip = (struct gzip_source){.source = {read_inflated}, .in = in};
	gzip->stream = calloc(1, sizeof *gzip->stream);
	if (!gzip->stream || inflateInit2(gzip->stream, GZIP_WINDOW_BITS) != Z_OK)
		return error_no_memory(err);
	return 0;
}

void gzip_source_deinit(struct gzip_source *gzip)
{
	if (gzip->stream)
		inflateEnd(gzip->stream);
	free(gzip->stream);
	explicit_bzero(gzip, sizeof *gzip);
}

int gzip_inflate(const void *bytes, size_t count, uint64_t max_bytes, struct sink *out,
		 struct error *err)
{
	struct fd_source packed = source_of(bytes, count, -1);
	AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
	if (gzip_source_init(&gzip, &packed.source, err) < 0)
		return -1;
	uint8_t block[GZIP_BLOCK_BYTES];
	for (uint64_t total = 0;;) {
		ssize_t got = read_inflated(&gzip.source, block, sizeof block, err);
		if (got <= 0)
			return (int)got;
		total += (size_t)got;
		if (total > max_bytes)
			return error_set(err, ERROR_LIMIT, NULL,
					 "the gzip data expands to more than the limit of %" PRIu64
					 " KiB",
					 max_bytes >> 10);
		if (sink_write(out, block, (size_t)got, err) < 0)
			return -1;
	}
}
