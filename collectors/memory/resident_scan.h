/*
 * Measures a JVM's resident anonymous memory by what it is for, in steps. A range is known from
 * the JVM's own structures and from malloc's arenas if the memory can be read, and otherwise by the
 * shape of its mappings. What files back is not measured: /proc/PID/status has the totals.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_RESIDENT_SCAN_H
#define JDIAG_COLLECTORS_MEMORY_RESIDENT_SCAN_H

#include "core/buffer.h"
#include "proc/glibc_malloc.h"
#include "proc/maps.h"

#define RESIDENT_SCAN_MAX_MAPPINGS (1U << 20)

/* A heap with more mapped than this is not measured: it is what remains of the resident size. */
#define RESIDENT_SCAN_MAX_HEAP_BYTES (UINT64_C(256) << 20)

enum region_kind {
	REGION_UNKNOWN,
	REGION_HEAP,
	REGION_METASPACE,
	REGION_CODE,
	REGION_STACK,
	REGION_ARENA,	     /* of glibc's malloc */
	REGION_MAPPED_CHUNK, /* a large block that it has mapped on its own */
	REGION_FILE,	     /* pages of a private file mapping that were written to */
	REGION_KIND_COUNT,
};

/* A zeroed one may be deinitialised. */
struct resident_scan {
	uint64_t bytes[REGION_KIND_COUNT];
	uint64_t heap_mapped_bytes; /* anonymous and accessible; 0 if the heap was not found */
	bool is_heap_measured;
	bool has_arena_heaps;  /* besides "[heap]" */
	bool has_shared_heap;  /* ZGC's, in a memfd */
	bool has_heap_aliases; /* its first page is mapped more than once */

	struct pagemap *pagemap;
	const struct memory *memory; /* NULL if malloc's chunks cannot be read */
	struct buffer text;
	struct table mappings, regions;
	uint32_t mapping, region;
	uint64_t address;
	uint64_t same_until; /* up to here, the kind is `kind` */
	enum region_kind kind;
};

/* Takes ownership of the text of /proc/PID/maps, and borrows `pagemap`. */
void resident_scan_init(struct resident_scan *scan, struct buffer *maps, struct pagemap *pagemap);
void resident_scan_deinit(struct resident_scan *scan);

/* The first mapping of a file whose name starts like this, or NULL. */
const struct mapping *resident_scan_find_file(const struct resident_scan *scan, const char *prefix,
					      bool is_writable);

void resident_scan_add_region(struct resident_scan *scan, struct address_range range,
			      enum region_kind kind);

/* Without access to the memory: adds the regions that the mappings suggest. */
void resident_scan_guess_regions(struct resident_scan *scan, uint64_t heap_max_bytes);

/* Call it after the regions have been added. `memory` is NULL unless malloc is glibc's. */
void resident_scan_start(struct resident_scan *scan, const struct memory *memory);

/* Measures a little. Returns false when the scan is complete. */
bool resident_scan_step(struct resident_scan *scan);

#endif
