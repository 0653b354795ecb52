/*
 * A direct-mapped cache of another process's pages, for reading much of it in small pieces. It
 * holds the contents of Java objects, so it is wiped when it is freed.
 */
#ifndef JDIAG_HOTSPOT_HEAP_PAGE_CACHE_H
#define JDIAG_HOTSPOT_HEAP_PAGE_CACHE_H

#include <string.h>

#include "proc/memory.h"

#define PAGE_CACHE_MAX_PAGES 4096

struct page_cache {
	struct memory memory; /* reads through the cache */
	const struct memory *source;
	uint8_t (*pages)[MEMORY_PAGE_BYTES];
	uint64_t tags[PAGE_CACHE_MAX_PAGES];   /* a page's number plus 1; 0 for none */
	uint8_t batches[PAGE_CACHE_MAX_PAGES]; /* how many pages were read with it, if it was the
						* last
						*/
	size_t mask;			       /* the number of pages, less 1 */
	size_t used_pages;
};

/* Borrows the source. `bytes` is a power of two. Fails for lack of memory. page_cache_deinit
 * accepts a zeroed struct. */
bool page_cache_init(struct page_cache *cache, const struct memory *source, size_t bytes);
void page_cache_deinit(struct page_cache *cache);

/* Make the next read of everything, or of one address, a fresh one. */
void page_cache_forget_all(struct page_cache *cache);
void page_cache_forget(struct page_cache *cache, uint64_t address);

bool page_cache_load(struct page_cache *cache, uint64_t page);

/* The bytes from the address to the end of its page, until the next read; NULL if unreadable. */
static inline const uint8_t *page_cache_at(struct page_cache *cache, uint64_t address)
{
	uint64_t page = address / MEMORY_PAGE_BYTES;
	if (cache->tags[page & cache->mask] != page + 1 && !page_cache_load(cache, page))
		return NULL;
	return cache->pages[page & cache->mask] + address % MEMORY_PAGE_BYTES;
}

/* A number of 4 or 8 bytes. The address is rounded down to a multiple of that. 0 on failure. */
static inline uint64_t page_cache_number(struct page_cache *cache, uint64_t address, bool is_narrow)
{
	const uint8_t *bytes = page_cache_at(cache, address & ~(uint64_t)(is_narrow ? 3 : 7));
	uint32_t narrow = 0;
	uint64_t wide = 0;
	if (bytes && is_narrow)
		memcpy(&narrow, bytes, sizeof narrow);
	else if (bytes)
		memcpy(&wide, bytes, sizeof wide);
	return narrow | wide;
}

#endif
