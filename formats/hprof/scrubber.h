/*
 * Scrubs a heap dump, as a stream. Objects, references and sizes are kept, and every other value
 * becomes zero. docs/heap.md is the reference.
 *
 * A dump begins with all of the JVM's symbols, including string literals. Only the classes that
 * follow show which symbols are names. So the dump is split in two. The metadata (symbols, loaded
 * classes and stack traces) is stored unchanged, while the heap is scrubbed at once. The result is
 * the redacted metadata followed by the scrubbed heap.
 */
#ifndef JDIAG_FORMATS_HPROF_SCRUBBER_H
#define JDIAG_FORMATS_HPROF_SCRUBBER_H

#include "core/model/capture.h"
#include "formats/hprof/reader.h"

#define HPROF_MAX_NAMES 1300000

#define AUTO_HPROF_SCRUBBER __attribute__((cleanup(hprof_scrubber_deinit)))

struct hprof_stats {
	uint64_t bytes;
	uint64_t objects;
	uint64_t objects_without_class; /* all their fields are zeroed, references too */
	uint64_t names;
	uint64_t dropped_symbols;
};

/* A symbol that is used as a name. */
struct hprof_name {
	uint64_t id;
	uint32_t use; /* enum hprof_name_use */
} __attribute__((packed));

struct hprof_scrubber {
	struct hprof_reader reader;
	struct sink *heap;

	/*
	 * Optional. The HPROF agent, unlike the JVM, writes instances before their classes. From
	 * the first such instance on, the heap goes here for hprof_scrub_postponed, with its
	 * values.
	 */
	struct sink *postponed;
	uint64_t postponed_segment_bytes; /* 0 if nothing was postponed */

	struct table names; /* struct hprof_name, by id */
	struct hprof_stats stats;
};

/*
 * Borrows the sinks; `metadata` receives unredacted text. hprof_scrubber_deinit also accepts a
 * zeroed struct.
 */
void hprof_scrubber_init(struct hprof_scrubber *scrubber, struct sink *metadata, struct sink *heap);
void hprof_scrubber_deinit(struct hprof_scrubber *scrubber);

/* Reads a whole dump. After a failure, nothing that was written to the sinks may be used. */
int hprof_scrub(struct hprof_scrubber *scrubber, struct source *in, struct error *err);

/* From JDK 22, a 64-bit JVM writes the heap segments separately. Call this before hprof_scrub. */
int hprof_scrub_segments(struct hprof_scrubber *scrubber, struct source *in, struct error *err);

/* After hprof_scrub: reads what the `postponed` sink received, and completes the heap. */
int hprof_scrub_postponed(struct hprof_scrubber *scrubber, struct source *in, struct error *err);

/* Reads what the `metadata` sink received, drops all symbols except names, and redacts those. */
int hprof_redact_metadata(struct hprof_scrubber *scrubber, struct source *metadata,
			  struct redact_hook *gate, struct sink *out, struct error *err);

#endif
