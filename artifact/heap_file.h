/*
 * Builds a scrubbed heap dump. The compressed data is collected in spools, and is written to the
 * output only after the whole dump has been parsed. So a slow reader of the output cannot keep the
 * JVM paused.
 */
#ifndef JDIAG_ARTIFACT_HEAP_FILE_H
#define JDIAG_ARTIFACT_HEAP_FILE_H

#include "artifact/envelope.h"
#include "artifact/spool.h"
#include "core/gzip.h"
#include "formats/hprof/scrubber.h"

#define AUTO_HEAP_FILE __attribute__((cleanup(heap_file_deinit)))

/* It points into itself, so it must not be copied or moved. */
struct heap_file {
	struct hprof_scrubber scrubber; /* for a JVM, the caller passes this to hprof_scrub */
	struct spool *raw_metadata;
	struct spool *metadata;
	struct spool *heap;
	struct gzip_sink compressor;
};

/* The arguments are the first fields of the result. */
struct spool_location heap_file_location(int directory_fd, int64_t memory_headroom_bytes,
					 int64_t disk_headroom_bytes);

/* heap_file_deinit accepts a zeroed struct, and one whose init failed. */
int heap_file_init(struct heap_file *file, const struct spool_location *location,
		   struct error *err);
void heap_file_deinit(struct heap_file *file);

/* Reads a dump that any tool wrote. That can need one more spool, at `location`. */
int heap_file_read(struct heap_file *file, struct source *in, const struct spool_location *location,
		   struct error *err);

/* Call this after reading the dump. `comment` goes into the gzip header, and may be NULL. */
int heap_file_finish(struct heap_file *file, struct redact_hook *gate, const char *comment,
		     struct error *err);

/* Call one of these two after heap_file_finish. */
int heap_file_write(struct heap_file *file, bool gzipped, struct sink *out, struct error *err);
int heap_file_encrypt(struct heap_file *file, const struct age_keyring *keys,
		      const struct retention_label *label, struct sink *out, struct error *err);

#endif
