/*
 * A scrubbed heap dump in the making. It gathers, compressed, in spools, and is written out only
 * once all of it has been understood; so no reader of the output can keep the JVM waiting.
 */
#ifndef JDIAG_ARTIFACT_HEAP_FILE_H
#define JDIAG_ARTIFACT_HEAP_FILE_H

#include "artifact/envelope.h"
#include "artifact/spool.h"
#include "formats/gzip.h"
#include "formats/hprof.h"

#define AUTO_HEAP_FILE __attribute__((cleanup(heap_file_deinit)))

/* Not to be moved. */
struct heap_file {
	struct hprof hprof; /* give the dump to this */
	struct spool *raw_metadata;
	struct spool *metadata;
	struct spool *heap;
	struct gzip_sink compressor;
};

/* A zeroed or failed one may be deinitialised. */
int heap_file_init(struct heap_file *file, const struct spool_location *location,
		   struct error *err);
void heap_file_deinit(struct heap_file *file);

/* After the dump has been read. The comment, which may be NULL, goes into the gzip header. */
int heap_file_finish(struct heap_file *file, struct redact_hook *gate, const char *comment,
		     struct error *err);

/* One of these two follows. */
int heap_file_write(struct heap_file *file, bool gzipped, struct sink *out, struct error *err);
int heap_file_encrypt(struct heap_file *file, const struct age_keyring *keys,
		      const struct retention_label *label, struct sink *out, struct error *err);

#endif
