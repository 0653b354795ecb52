/*
 * Another process's memory, read-only. It changes while we read, so whatever comes from it may be
 * stale or garbage. Reads cannot fault and cannot disturb the process.
 */
#ifndef JDIAG_PROC_MEMORY_H
#define JDIAG_PROC_MEMORY_H

#include <stdbool.h>

#include "core/table.h"

#define MEMORY_PAGE_BYTES 4096
#define MEMORY_MAX_CONSTANT_PAGES 2048

struct memory {
	/* Returns how many bytes it could read. Tests put an image of their own here. */
	size_t (*read)(const struct memory *memory, uint64_t address, void *out, size_t count);
	int fd;
	struct table constant_pages;
	struct memory_cache *cache; /* during a pass */
};

/* Takes over a descriptor of /proc/PID/mem, or -1 for a memory that cannot be read. */
void memory_init(struct memory *memory, int fd);
void memory_deinit(struct memory *memory);

/* All or nothing; `out` is zeroed on failure. */
bool memory_read(const struct memory *memory, uint64_t address, void *out, size_t count);

/* An unsigned number of 1 to 8 bytes, or 0 on failure. */
uint64_t memory_number(const struct memory *memory, uint64_t address, size_t width);
uint64_t memory_word(const struct memory *memory, uint64_t address);

/*
 * Between these, a number may come from a block that was read a moment before. That is for one pass
 * over many objects, which tend to lie side by side.
 */
void memory_cache_begin(struct memory *memory);
void memory_cache_end(struct memory *memory);

/* Within a pass: whatever is read from here on is no older than this call. */
void memory_cache_invalidate(const struct memory *memory);

/* As memory_read, through a cache: for what does not change, such as a library's tables. */
bool memory_read_constant(struct memory *memory, uint64_t address, void *out, size_t count);

/* A C string that does not change, cut to fit. Returns false if it is empty or unreadable. */
bool memory_read_constant_text(struct memory *memory, uint64_t address, char *text, size_t size);

/* Empties the cache, because a library was unloaded. */
void memory_drop_constant_cache(struct memory *memory);

#endif
