#include "proc/memory.h"

#include <string.h>

#include "core/cleanup.h"

#define BLOCK_BYTES 1024
#define BLOCKS 32

struct memory_cache {
	uint32_t used; /* a bit for each block that has been written */
	uint64_t addresses[BLOCKS];
	uint8_t bytes[BLOCKS][BLOCK_BYTES];
};

struct page {
	uint64_t address;
	uint8_t bytes[MEMORY_PAGE_BYTES];
};

static size_t read_process(const struct memory *memory, uint64_t address, void *out, size_t count)
{
	ssize_t got = address > INT64_MAX ? -1 : pread(memory->fd, out, count, (off_t)address);
	return got < 0 ? 0 : (size_t)got;
}

void memory_init(struct memory *memory, int fd)
{
	*memory = (struct memory){
		.read = read_process,
		.fd = fd,
		.constant_pages =
			table_of(sizeof(struct page), sizeof(uint64_t), MEMORY_MAX_CONSTANT_PAGES),
	};
}

void memory_deinit(struct memory *memory)
{
	if (memory->read)
		fd_close(&memory->fd);
	memory_drop_constant_cache(memory);
}

void memory_drop_constant_cache(struct memory *memory)
{
	table_deinit(&memory->constant_pages);
}

bool memory_read(const struct memory *memory, uint64_t address, void *out, size_t count)
{
	if (address >= MEMORY_PAGE_BYTES && memory->read(memory, address, out, count) == count)
		return true;
	memset(out, 0, count);
	return false;
}

void memory_cache_begin(struct memory *memory)
{
	memory->cache = malloc(sizeof *memory->cache);
	if (memory->cache)
		memory->cache->used = 0;
	memory_cache_invalidate(memory);
}

void memory_cache_end(struct memory *memory)
{
	for (size_t i = 0; memory->cache && i < BLOCKS; i++)
		if (memory->cache->used & 1U << i)
			explicit_bzero(memory->cache->bytes[i],
				       BLOCK_BYTES); /* it holds Java heap data */
	free(memory->cache);
	memory->cache = NULL;
}

void memory_cache_invalidate(const struct memory *memory)
{
	if (memory->cache)
		memset(memory->cache->addresses, 0, sizeof memory->cache->addresses);
}

static bool read_cached(const struct memory *memory, uint64_t address, void *out, size_t count)
{
	struct memory_cache *cache = memory->cache;
	size_t offset = address % BLOCK_BYTES;
	size_t index = address / BLOCK_BYTES % BLOCKS;
	uint64_t block = address - offset;
	if (!cache || !block || offset + count > BLOCK_BYTES)
		return false;
	cache->used |= 1U << index;
	if (cache->addresses[index] != block)
		cache->addresses[index] =
			memory_read(memory, block, cache->bytes[index], BLOCK_BYTES) ? block : 0;
	memcpy(out, cache->bytes[index] + offset, count);
	return cache->addresses[index];
}

size_t memory_read_through_cache(const struct memory *memory, uint64_t address, void *out,
				 size_t count)
{
	return read_cached(memory, address, out, count) ? count
							: memory->read(memory, address, out, count);
}

uint64_t memory_number(const struct memory *memory, uint64_t address, size_t width)
{
	uint64_t number = 0;
	width = width < sizeof number ? width : sizeof number;
	if (!read_cached(memory, address, &number, width))
		memory_read(memory, address, &number, width);
	return number;
}

uint64_t memory_word(const struct memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

static const struct page *constant_page(struct memory *memory, uint64_t address)
{
	struct table *pages = &memory->constant_pages;
	uint32_t index = table_find(pages, &address);
	if (index == TABLE_NONE) {
		struct page page;
		page.address = address;
		if (!memory_read(memory, address, page.bytes, sizeof page.bytes))
			return NULL;
		if (pages->count == pages->max_rows)
			memory_drop_constant_cache(memory);
		index = table_intern(pages, &page);
	}
	return table_row(pages, index);
}

/* Copies up to the end of the page, and returns the count. */
static size_t copy_constant(struct memory *memory, uint64_t address, void *out, size_t count)
{
	size_t offset = address % MEMORY_PAGE_BYTES;
	const struct page *page = constant_page(memory, address - offset);
	if (!page)
		return 0;
	if (count > MEMORY_PAGE_BYTES - offset)
		count = MEMORY_PAGE_BYTES - offset;
	memcpy(out, page->bytes + offset, count);
	return count;
}

bool memory_read_constant(struct memory *memory, uint64_t address, void *out, size_t count)
{
	for (size_t done = 0, got; done < count; done += got) {
		got = copy_constant(memory, address + done, (uint8_t *)out + done, count - done);
		if (!got) {
			memset(out, 0, count);
			return false;
		}
	}
	return true;
}

bool memory_read_constant_text(struct memory *memory, uint64_t address, char *text, size_t size)
{
	size_t done = 0;
	for (size_t got = 1; got && done < size - 1 && !memchr(text, 0, done); done += got)
		got = copy_constant(memory, address + done, text + done, size - 1 - done);
	text[done] = 0;
	return text[0];
}
