/*
 * ZGC mends a reference to an object that it has moved only when the program next uses it. This
 * looks up where the object is now, in the tables that the collector keeps for that.
 */
#ifndef JDIAG_HOTSPOT_ZGC_H
#define JDIAG_HOTSPOT_ZGC_H

#include "hotspot/hotspot.h"

enum zgc_kind {
	ZGC_NONE,
	ZGC_MULTI_MAPPED, /* a reference is an address, in one of three views of the heap */
	ZGC_GENERATIONAL,
};

struct zgc {
	enum zgc_kind kind;
	const struct memory *memory;
	uint64_t offset_mask;
	uint64_t colours_at; /* those that are stale; with generations, the one that is not */

	/* For each 2 MiB of the heap a ZForwarding. Both are 0 if they could not be found. */
	uint64_t young_map, old_map;
	uint64_t start, shift, capacity, entries; /* offsets in one */

	bool has_tables_in_pages; /* so that those offsets are in a page, as is `page_type` */
	uint64_t page_type, small_shift;
};

void zgc_init(struct zgc *zgc, const struct hotspot *vm);

/* The address of the object. Under other collectors that is the reference itself. */
uint64_t zgc_decode(const struct zgc *zgc, uint64_t reference);

/* Where the last relocation moved what was at this address, which has no colour; or the same. */
uint64_t zgc_forward_plain(const struct zgc *zgc, uint64_t address);

/* Changes whenever ZGC begins to move objects. */
uint64_t zgc_phase(const struct zgc *zgc);

#endif
