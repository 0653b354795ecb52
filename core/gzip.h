/*
 * Streaming gzip: a sink that compresses with libdeflate, and a source that decompresses with zlib.
 *
 * libdeflate compresses only whole buffers. So the sink collects its input, and writes a large one
 * as several gzip members, which gunzip, Go and Java read as one file.
 */
#ifndef JDIAG_CORE_GZIP_H
#define JDIAG_CORE_GZIP_H

#include "core/source.h"

#define AUTO_GZIP_SINK __attribute__((cleanup(gzip_sink_deinit)))
#define AUTO_GZIP_SOURCE __attribute__((cleanup(gzip_source_deinit)))

#define GZIP_BLOCK_BYTES 32768

/* Some readers stop after the first member, so all but the largest outputs have only one. */
#define GZIP_MEMBER_BYTES ((size_t)8 << 20)

/* Borrows `out`. Equal input gives equal output: the header holds no time and no name. */
struct gzip_sink {
	struct sink sink;
	struct sink *out;

	/* These two may be set before the first write. */
	size_t member_bytes; /* the most input for one member */
	const char *comment; /* for the first header; borrowed */

	int level;
	bool has_written;
	struct libdeflate_compressor *compressor;
	struct buffer pending;
};

void gzip_sink_init(struct gzip_sink *gzip, struct sink *out);
void gzip_sink_deinit(struct gzip_sink *gzip);

/* Call this before the first write. */
void gzip_sink_use_fastest(struct gzip_sink *gzip);

/* Writes the last member. */
int gzip_sink_finish(struct gzip_sink *gzip, struct error *err);

/* Reads one or more gzip members. Borrows `in`. */
struct gzip_source {
	struct source source;
	struct source *in;
	struct z_stream_s *stream;
	bool is_between_members;
	uint8_t block[GZIP_BLOCK_BYTES];
};

int gzip_source_init(struct gzip_source *gzip, struct source *in, struct error *err);
void gzip_source_deinit(struct gzip_source *gzip);

bool gzip_recognise(const void *bytes, size_t count);

/*
 * Inflates one or more gzip members into `out`. ERROR_LIMIT once they pass `max_bytes`. After a
 * failure, `out` may have received some of the data.
 */
int gzip_inflate(const void *bytes, size_t count, uint64_t max_bytes, struct sink *out,
		 struct error *err);

#endif
