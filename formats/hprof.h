/*
 * Scrubs a heap dump in HotSpot's binary format (HPROF), as a stream. Objects, references and sizes
 * are kept, and every other value becomes zero. docs/heap.md is the reference.
 *
 * A dump begins with all of the JVM's symbols, including string literals. Only the classes that
 * follow show which symbols are names. So the dump is split in two. The metadata (symbols, loaded
 * classes and stack traces) is stored unchanged, while the heap is scrubbed at once. The result is
 * the redacted metadata followed by the scrubbed heap.
 */
#ifndef JDIAG_FORMATS_HPROF_H
#define JDIAG_FORMATS_HPROF_H

#include "core/model/capture.h"
#include "core/source.h"

#define HPROF_MAX_CLASSES 400000
#define HPROF_MAX_FIELDS (8U << 20)
#define HPROF_MAX_NAMES 1300000

#define AUTO_HPROF __attribute__((cleanup(hprof_deinit)))

struct hprof_stats {
	uint64_t bytes;
	uint64_t objects;
	uint64_t objects_without_class; /* all their fields are zeroed, references too */
	uint64_t names;
	uint64_t dropped_symbols;
};

struct hprof {
	struct sink *metadata; /* receives unredacted text */
	struct sink *heap;
	struct hprof_stats stats;

	uint32_t id_bytes;
	struct table names; /* the symbols that something refers to */
	struct table classes;
	struct buffer field_types;
	bool has_heap;
	bool needs_end; /* segments were read, but not yet their end record */
};

bool hprof_recognise(const void *bytes, size_t count);

/* Borrows the sinks. hprof_deinit also accepts a zeroed struct. */
void hprof_init(struct hprof *hprof, struct sink *metadata, struct sink *heap);
void hprof_deinit(struct hprof *hprof);

/* Reads a whole dump. After a failure, nothing that was written to the sinks may be used. */
int hprof_read(struct hprof *hprof, struct source *in, struct error *err);

/* From JDK 22, a 64-bit JVM writes the heap segments separately. Call this before hprof_read. */
int hprof_read_segments(struct hprof *hprof, struct source *in, struct error *err);

/* Reads what the `metadata` sink received, drops all symbols except names, and redacts those. */
int hprof_redact_metadata(struct hprof *hprof, struct source *metadata, struct redact_hook *gate,
			  struct sink *out, struct error *err);

#endif
