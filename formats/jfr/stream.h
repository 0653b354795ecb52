/*
 * A recording as one chunk after another, of which only one is in memory. What is no whole chunk is
 * passed over and counted: the end of a file that was cut off, even if another was joined to it.
 */
#ifndef JDIAG_FORMATS_JFR_STREAM_H
#define JDIAG_FORMATS_JFR_STREAM_H

#include "core/source.h"
#include "formats/jfr/chunk.h"
#include "formats/jfr/jfr.h"

#define JFR_MAX_CHUNK_BYTES ((size_t)512 << 20)
#define JFR_MAX_GAPS 16

/* Gives each whole chunk to `visit`, and adds to the tally. Fails if there is none. */
int jfr_stream(struct source *in, struct jfr_stats *stats,
	       int (*visit)(struct jfr_chunk *chunk, void *context, struct error *err),
	       void *context, struct error *err);

#endif
