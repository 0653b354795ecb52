#include "formats/gzip.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (16 + MAX_WBITS) /* the 16 selects gzip's framing */
#define GZIP_MEMORY_LEVEL 8
#define ZLIB_CALL_MAX_BYTES ((size_t)1 << 30) /* zlib counts in 32 bits */

static int deflate_pending(struct gzip_sink *gzip, int flush, struct error *err)
{
	uint8_t block[GZIP_BLOCK_BYTES];
	do {
		gzip->stream->next_out = block;
		gzip->stream->avail_out = sizeof block;
		deflate(gzip->stream, flush);
		if (sink_write(gzip->out, block, sizeof block - gzip->stream->avail_out, err) < 0)
			return -1;
	} while (!gzip->stream->avail_out);
	return 0;
}

static void set_input_limit(z_stream *stream, const uint8_t *end)
{
	size_t left = (size_t)(end - stream->next_in);
	stream->avail_in = (uInt)(left < ZLIB_CALL_MAX_BYTES ? left : ZLIB_CALL_MAX_BYTES);
}

static int write_deflated(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct gzip_sink *gzip = (struct gzip_sink *)sink;
	const uint8_t *end = (const uint8_t *)bytes + count;
	for (gzip->stream->next_in = bytes; gzip->stream->next_in < end;) {
		set_input_limit(gzip->stream, end);
		if (deflate_pending(gzip, Z_NO_FLUSH, err) < 0)
			return -1;
	}
	return 0;
}

int gzip_sink_init(struct gzip_sink *gzip, struct sink *out, struct error *err)
{
	*gzip = (struct gzip_sink){.sink.write = write_deflated, .out = out};
	gzip->stream = calloc(1, sizeof *gzip->stream);
	if (!gzip->stream || deflateInit2(gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
					  GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, 0) != Z_OK)
		return error_no_memory(err);
	return 0;
}

void gzip_sink_deinit(struct gzip_sink *gzip)
{
	if (gzip->stream)
		deflateEnd(gzip->stream);
	free(gzip->stream);
	free(gzip->header);
	gzip->stream = NULL;
	gzip->header = NULL;
}

void gzip_sink_use_fastest(struct gzip_sink *gzip)
{
	deflateParams(gzip->stream, Z_BEST_SPEED, Z_DEFAULT_STRATEGY);
}

int gzip_sink_comment(struct gzip_sink *gzip, const char *comment, struct error *err)
{
	gzip->header = calloc(1, sizeof *gzip->header);
	if (!gzip->header)
		return error_no_memory(err);
	gzip->header->comment = (Bytef *)comment;
	deflateSetHeader(gzip->stream, gzip->header);
	return 0;
}

int gzip_sink_finish(struct gzip_sink *gzip, struct error *err)
{
	return deflate_pending(gzip, Z_FINISH, err);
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
