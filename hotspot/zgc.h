/*
 * Decodes ZGC's colored pointers. After ZGC moves an object, it updates a reference only when the
 * program next loads it. This module does what the load barrier would do: it looks up the object's
 * current address in ZGC's forwarding tables.
 */
#ifndef JDIAG_HOTSPOT_ZGC_H
#define JDIAG_HOTSPOT_ZGC_H

#include "hotspot/hotspot.h"

enum zgc_kind {
	ZGC_NONE,
	ZGC_MULTI_MAPPED, /* non-generational: the heap is mapped at three addresses */
	ZGC_GENERATIONAL,
};

struct zgc {
	enum zgc_kind kind;
	const struct memory *memory;
	uint64_t offset_mask;
	uint64_t color_mask_at; /* the address of the bad mask; if generational, of the good mask */

	/* Arrays with a ZForwarding pointer for each 2 MiB of heap. Both are 0 if not found. */
	uint64_t young_map, old_map;
	uint64_t start, shift, capacity, entries; /* offsets in a ZForwarding */

	/* JDK 11 and 12: the arrays hold ZPages, and the offsets and `page_type` are in a ZPage. */
	bool has_tables_in_pages;
	uint64_t page_type, small_shift;
};

void zgc_init(struct zgc *zgc, const struct hotspot *vm);

/* The object's current address. With other collectors, this returns the reference unchanged. */
uint64_t zgc_decode(const struct zgc *zgc, uint64_t reference);

/* Where the last relocation moved the object at this uncolored address; the same if it did not. */
uint64_t zgc_forward_plain(const struct zgc *zgc, uint64_t address);

/* Changes whenever ZGC begins to move objects. */
uint64_t zgc_phase(const struct zgc *zgc);

#endif
