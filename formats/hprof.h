/*
 * Scrubbing a heap dump in HotSpot's binary format, as a stream. Objects, references and sizes
 * stay; every other value becomes zero. docs/heap.md is the reference.
 *
 * A dump begins with all of the JVM's symbols, string literals among them, and only the classes
 * that follow tell which are names. So it is split: the front is set aside as it is, and the heap
 * is scrubbed at once. The scrubbed dump is the filtered front followed by that heap.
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
	uint64_t objects_without_class; /* instances without their class, whose references are
					   zeroed too */
	uint64_t names;
	uint64_t dropped_symbols;
};

struct hprof {
	struct sink *metadata; /* takes unredacted text */
	struct sink *heap;
	struct hprof_stats stats;

	uint32_t id_bytes;
	struct table names; /* the symbols that something refers to */
	struct table classes;
	struct buffer field_types;
	bool has_heap;
	bool needs_end; /* the heap is in segments, and their end has yet to come */
};

bool hprof_recognise(const void *bytes, size_t count);

/* Borrows the sinks. A zeroed one may be deinitialised. */
void hprof_init(struct hprof *hprof, struct sink *metadata, struct sink *heap);
void hprof_deinit(struct hprof *hprof);

/* Reads a dump to its end. After a failure, nothing that the sinks have had may be used. */
int hprof_read(struct hprof *hprof, struct source *in, struct error *err);

/* From JDK 22 a 64-bit JVM writes the heap apart from the rest. This comes before hprof_read. */
int hprof_read_segments(struct hprof *hprof, struct source *in, struct error *err);

/* Reads back what `metadata` has had, and writes it with only the names, through the gate. */
int hprof_redact_metadata(struct hprof *hprof, struct source *metadata, struct redact_hook *gate,
			  struct sink *out, struct error *err);

#endif
