/* Streaming gzip with zlib: a sink that compresses, and a source that decompresses. */
#ifndef JDIAG_FORMATS_GZIP_H
#define JDIAG_FORMATS_GZIP_H

#include "core/source.h"

#define AUTO_GZIP_SINK __attribute__((cleanup(gzip_sink_deinit)))
#define AUTO_GZIP_SOURCE __attribute__((cleanup(gzip_source_deinit)))

#define GZIP_BLOCK_BYTES 32768

/* Borrows `out`. Equal input gives equal output: the header holds no time and no name. */
struct gzip_sink {
	struct sink sink;
	struct sink *out;
	struct z_stream_s *stream;
	struct gz_header_s *header;
};

int gzip_sink_init(struct gzip_sink *gzip, struct sink *out, struct error *err);
void gzip_sink_deinit(struct gzip_sink *gzip);

/* Call these two before the first write. `comment` goes into the header, and is borrowed. */
void gzip_sink_use_fastest(struct gzip_sink *gzip);
int gzip_sink_comment(struct gzip_sink *gzip, const char *comment, struct error *err);

/* Writes the rest and the trailer. */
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
