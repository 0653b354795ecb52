/*
 * Reads another process's memory through /proc/PID/mem. The process keeps running, so any value may
 * be stale or garbage. A read cannot fault and does not affect the process. The caches make this
 * unsafe to share between threads.
 */
#ifndef JDIAG_PROC_MEMORY_H
#define JDIAG_PROC_MEMORY_H

#include <stdbool.h>

#include "core/table.h"

#define MEMORY_PAGE_BYTES 4096
#define MEMORY_MAX_CONSTANT_PAGES 2048

struct memory {
	/* Returns how many bytes it could read. Tests replace this function. */
	size_t (*read)(const struct memory *memory, uint64_t address, void *out, size_t count);
	int fd;
	struct table constant_pages;
	struct memory_cache *cache; /* NULL unless memory_cache_begin is in effect */
};

/* Takes ownership of a descriptor of /proc/PID/mem. With -1, every read fails. */
void memory_init(struct memory *memory, int fd);
void memory_deinit(struct memory *memory);

/* Fails unless all the bytes can be read. `out` is zeroed on failure. */
bool memory_read(const struct memory *memory, uint64_t address, void *out, size_t count);

/* An unsigned number of 1 to 8 bytes, or 0 on failure. */
uint64_t memory_number(const struct memory *memory, uint64_t address, size_t width);
uint64_t memory_word(const struct memory *memory, uint64_t address);

/*
 * Enables a 32 KiB read cache for memory_number and memory_word until memory_cache_end, so their
 * values may be slightly stale. This speeds up a scan of many objects, which are often adjacent.
 */
void memory_cache_begin(struct memory *memory);
void memory_cache_end(struct memory *memory);

/* Reads through that cache, if it is enabled. Returns how many bytes it could read. */
size_t memory_read_through_cache(const struct memory *memory, uint64_t address, void *out,
				 size_t count);

/* Empties that cache, so that no later value is older than this call. */
void memory_cache_invalidate(const struct memory *memory);

/* As memory_read, through a second, long-lived cache. Only for constants, such as ELF tables. */
bool memory_read_constant(struct memory *memory, uint64_t address, void *out, size_t count);

/* Reads a constant C string, truncated to fit. Returns false if it is empty or unreadable. */
bool memory_read_constant_text(struct memory *memory, uint64_t address, char *text, size_t size);

/* Empties the cache of constants. Call this when a library has been unloaded. */
void memory_drop_constant_cache(struct memory *memory);

#endif
