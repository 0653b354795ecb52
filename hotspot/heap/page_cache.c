#include "hotspot/heap/page_cache.h"

#include <stdlib.h>
#include <sys/param.h>

#define READ_AHEAD_MAX_PAGES 8

static size_t read_cached(const struct memory *memory, uint64_t address, void *out, size_t count)
{
	struct page_cache *cache = (struct page_cache *)memory;
	size_t done = 0;
	for (const uint8_t *bytes;
	     done < count && (bytes = page_cache_at(cache, address + done));) {
		size_t part =
			MIN(count - done, MEMORY_PAGE_BYTES - (address + done) % MEMORY_PAGE_BYTES);
		memcpy((uint8_t *)out + done, bytes, part);
		done += part;
	}
	return done;
}

bool page_cache_init(struct page_cache *cache, const struct memory *source, size_t bytes)
{
	memory_init(&cache->memory, -1);
	cache->memory.read = read_cached;
	cache->source = source;
	cache->mask = MIN(bytes / MEMORY_PAGE_BYTES, PAGE_CACHE_MAX_PAGES) - 1;
	cache->pages = aligned_alloc(MEMORY_PAGE_BYTES, sizeof *cache->pages * (cache->mask + 1));
	cache->used_pages = 0;
	page_cache_forget_all(cache);
	return cache->pages;
}

void page_cache_deinit(struct page_cache *cache)
{
	if (cache->pages)
		explicit_bzero(cache->pages, sizeof *cache->pages * cache->used_pages);
	free(cache->pages);
	cache->pages = NULL;
	memory_deinit(&cache->memory);
}

void page_cache_forget_all(struct page_cache *cache)
{
	memset(cache->tags, 0, sizeof cache->tags);
}

void page_cache_forget(struct page_cache *cache, uint64_t address)
{
	cache->tags[address / MEMORY_PAGE_BYTES & cache->mask] = 0;
}

/* Each miss directly after a batch doubles the next batch. */
bool page_cache_load(struct page_cache *cache, uint64_t page)
{
	size_t slot = page & cache->mask, count = 1;
	if (slot && cache->tags[slot - 1] == page)
		count = MIN(MAX(2U * cache->batches[slot - 1], 1), READ_AHEAD_MAX_PAGES);
	count = MIN(count, cache->mask + 1 - slot);
	size_t got = cache->source->read(cache->source, page * MEMORY_PAGE_BYTES,
					 cache->pages + slot, count * MEMORY_PAGE_BYTES);
	size_t touched = (got + MEMORY_PAGE_BYTES - 1) / MEMORY_PAGE_BYTES;
	for (size_t i = 0; i < touched; i++) {
		cache->tags[slot + i] = i < got / MEMORY_PAGE_BYTES ? page + i + 1 : 0;
		cache->batches[slot + i] = (uint8_t)count;
	}
	cache->used_pages = MAX(cache->used_pages, slot + touched);
	return got >= MEMORY_PAGE_BYTES;
}
