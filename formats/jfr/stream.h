/*
 * Reads a recording chunk by chunk, with one chunk in memory at a time. Bytes that are not a
 * complete chunk are skipped and counted. They come from a file that was cut off, even if another
 * file was appended to it.
 */
#ifndef JDIAG_FORMATS_JFR_STREAM_H
#define JDIAG_FORMATS_JFR_STREAM_H

#include "core/source.h"
#include "formats/jfr/chunk.h"
#include "formats/jfr/jfr.h"

#define JFR_MAX_CHUNK_BYTES ((size_t)512 << 20)
#define JFR_MAX_GAPS 16

/* Calls `visit` for each complete chunk, and updates `stats`. Fails if there is no such chunk. */
int jfr_stream(struct source *in, struct jfr_stats *stats,
	       int (*visit)(struct jfr_chunk *chunk, void *context, struct error *err),
	       void *context, struct error *err);

#endif
