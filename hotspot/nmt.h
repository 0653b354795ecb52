/*
 * Reads the summary counters of Native Memory Tracking from the JVM's memory. They are plain arrays
 * with a row for each category. VMStructs does not describe them, so their addresses come from
 * libjvm's symbols, and their layout from the sizes of those symbols.
 */
#ifndef JDIAG_HOTSPOT_NMT_H
#define JDIAG_HOTSPOT_NMT_H

#include "core/model/facts.h"
#include "proc/elf/libraries.h"

#define NMT_MAX_TAGS 64
#define NMT_CATEGORIES (METRIC_NMT_REST - METRIC_NMT_CLASSES + 1)

/* A zeroed one stands for a JVM without NMT. */
struct nmt {
	const struct memory *memory;
	uint32_t tag_count;
	uint8_t categories[NMT_MAX_TAGS]; /* from METRIC_NMT_CLASSES on */
	uint32_t chunk_tag;
	uint64_t malloc_at, malloc_counter_bytes;
	uint64_t mapped_at, mapped_row_bytes;
};

struct nmt_reading {
	bool is_known;
	int64_t malloc_bytes[NMT_CATEGORIES]; /* with HotSpot's arenas */
	int64_t gc_mapped_bytes;	      /* committed */
};

/* Leaves `nmt` zeroed if NMT is off, libjvm is stripped, or the sizes fit no known layout. */
void nmt_init(struct nmt *nmt, struct libraries *libraries, struct library *libjvm);

struct nmt_reading nmt_read(const struct nmt *nmt);

#endif
