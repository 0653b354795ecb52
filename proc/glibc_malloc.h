/*
 * Reads the arenas of glibc's malloc in another process, to find its memory and how much of that is
 * free. It needs no symbols and takes no lock. A list can change while it is read, so each link is
 * checked, and a list that does not hold is read again. Chunks in a thread's cache (tcache) count
 * as in use, as they do for malloc_info.
 */
#ifndef JDIAG_PROC_GLIBC_MALLOC_H
#define JDIAG_PROC_GLIBC_MALLOC_H

#include "proc/memory.h"
#include "proc/pagemap.h"

#define GLIBC_HEAP_BYTES                                                                           \
	(UINT64_C(64) << 20) /* an arena other than the first has heaps like this */
#define GLIBC_MAX_ARENAS 4096
#define GLIBC_MAX_HEAPS 65536

/* A zeroed one has no arenas. */
struct glibc_malloc {
	const struct memory *memory;
	uint64_t main_arena;
	uint64_t top_offset; /* of `top` in struct malloc_state, which differs between versions */
};

/* Searches libc's writable data for the main arena. Fails if there is none. */
bool glibc_malloc_find(struct glibc_malloc *glibc, const struct memory *memory,
		       struct address_range libc_data);

/* Appends a struct address_range for each heap. The main arena's, "[heap]", is not included. */
void glibc_malloc_list_heaps(const struct glibc_malloc *glibc, struct table *heaps);

/* The size of the chunk that malloc has mapped on its own at this page; 0 if there is none. */
uint64_t glibc_malloc_mapped_chunk_bytes(const struct memory *memory, uint64_t page);

/*
 * One reading of the free chunks. Begin with a zeroed one and its `max_chunks`. It goes through all
 * arenas twice, first for the large chunks, so that a truncated reading misses mostly small ones.
 */
struct glibc_free_scan {
	uint32_t max_chunks;
	uint64_t resident_bytes;
	bool is_truncated; /* the rest counts as in use */

	bool is_second_pass;
	uint64_t arena;
	uint32_t arenas, list, attempts, chunks;
	uint64_t chunk;	  /* the last one that was read of this list; 0 at its start */
	uint64_t forward; /* its link */
	uint64_t list_bytes, best_bytes;
};

/* Reads a few chunks. Returns false when the reading is complete. */
bool glibc_malloc_scan_step(const struct glibc_malloc *glibc, struct pagemap *pagemap,
			    struct glibc_free_scan *scan);

#endif
