#include "proc/glibc_malloc.h"

#include <sys/param.h>

#include "core/cleanup.h"

#define WORD UINT64_C(8)

/*
 * struct malloc_state ends with top, last_remainder, the bins, binmap and next in all versions.
 * Before `top` are the flags and, in most versions, ten fast bins.
 */
#define BINS 127
#define LARGE_BINS 64
#define FAST_BINS 10
#define BINS_AFTER_TOP (2 * WORD)
#define NEXT_AFTER_TOP (BINS_AFTER_TOP + 2 * WORD * BINS + 2 * WORD)
#define TOP_OFFSET_MAX (2 * WORD + FAST_BINS * WORD)
#define LIBC_DATA_MAX_BYTES (UINT64_C(256) << 10)

#define CHUNK_FLAGS UINT64_C(7)
#define CHUNK_IS_MAPPED 2
#define CHUNK_MIN_BYTES 32
#define CHUNK_MAX_BYTES (UINT64_C(1) << 40)

/* A smaller free chunk is taken to be resident. malloc_trim gives back the inside of large ones. */
#define CHUNK_MEASURED_BYTES (16 << 10)
#define CHUNK_MEASURED_MAX_BYTES (UINT64_C(4) << 30)

#define LIST_ATTEMPTS 3
#define CHUNKS_PER_STEP 64

struct chunk {
	uint64_t previous_size, size, forward, back;
};

struct heap_info {
	uint64_t arena, previous, size, accessible_size;
};

/* A bin is used as a chunk, whose `forward` and `back` are the bin's two words. */
static uint64_t bin_as_chunk(uint64_t top_at, uint32_t bin)
{
	return top_at + BINS_AFTER_TOP + 2 * WORD * bin - 2 * WORD;
}

/* The last bin is never used, so it points to itself. */
static bool has_bins(const uint64_t *top, uint64_t top_at)
{
	const uint64_t *bins = top + BINS_AFTER_TOP / WORD;
	for (size_t bin = 0; bin < BINS; bin++) {
		uint64_t self = bin_as_chunk(top_at, (uint32_t)bin);
		if (!bins[2 * bin] || (bins[2 * bin] != self && bin == BINS - 1))
			return false;
	}
	return bins[2 * BINS - 1] == bins[2 * BINS - 2];
}

/* Arenas form a ring, and all but the main one are near the start of a heap. */
static bool find_ring(struct glibc_malloc *glibc, uint64_t top_at)
{
	uint64_t first = memory_word(glibc->memory, top_at + NEXT_AFTER_TOP);
	for (uint64_t offset = WORD; offset <= TOP_OFFSET_MAX; offset += WORD) {
		uint64_t arena = first;
		for (int i = 0; arena && arena != top_at - offset && i < GLIBC_MAX_ARENAS; i++)
			arena = arena % GLIBC_HEAP_BYTES < MEMORY_PAGE_BYTES
					? memory_word(glibc->memory,
						      arena + offset + NEXT_AFTER_TOP)
					: 0;
		if (arena && arena == top_at - offset) {
			glibc->main_arena = arena;
			glibc->top_offset = offset;
			return true;
		}
	}
	return false;
}

bool glibc_malloc_find(struct glibc_malloc *glibc, const struct memory *memory,
		       struct address_range libc_data)
{
	*glibc = (struct glibc_malloc){.memory = memory};
	size_t count = MIN(libc_data.end - libc_data.begin, LIBC_DATA_MAX_BYTES) / WORD;
	AUTO_FREE uint64_t *words = calloc(count + 1, WORD);
	if (!words || !memory_read(memory, libc_data.begin, words, count * WORD))
		return false;
	for (size_t i = 0; i + NEXT_AFTER_TOP / WORD < count; i++) {
		uint64_t top_at = libc_data.begin + i * WORD;
		if (has_bins(&words[i], top_at) && find_ring(glibc, top_at))
			return true;
	}
	return false;
}

/* 0 after the last one. */
static uint64_t next_arena(const struct glibc_malloc *glibc, uint64_t arena)
{
	uint64_t next = memory_word(glibc->memory, arena + glibc->top_offset + NEXT_AFTER_TOP);
	return next == glibc->main_arena ? 0 : next;
}

void glibc_malloc_list_heaps(const struct glibc_malloc *glibc, struct table *heaps)
{
	uint64_t arena = glibc->main_arena;
	uint32_t count = 0;
	for (int i = 0; arena && (arena = next_arena(glibc, arena)) && i < GLIBC_MAX_ARENAS; i++) {
		uint64_t top = memory_word(glibc->memory, arena + glibc->top_offset);
		struct heap_info info;
		for (uint64_t heap = top - top % GLIBC_HEAP_BYTES;
		     count < GLIBC_MAX_HEAPS && heap % GLIBC_HEAP_BYTES == 0 &&
		     memory_read(glibc->memory, heap, &info, sizeof info) && info.arena == arena;
		     heap = info.previous, count++)
			table_append(heaps, &(struct address_range){heap, heap + GLIBC_HEAP_BYTES});
	}
}

/* Its size is whole pages, or since glibc 2.43 that less the header. */
uint64_t glibc_malloc_mapped_chunk_bytes(const struct memory *memory, uint64_t page)
{
	uint64_t header[2];
	if (!memory_read(memory, page, header, sizeof header) || header[0] ||
	    header[1] >= CHUNK_MAX_BYTES)
		return 0;
	uint64_t bytes = header[1] - CHUNK_IS_MAPPED;
	bytes += bytes % MEMORY_PAGE_BYTES ? sizeof header : 0;
	return bytes % MEMORY_PAGE_BYTES || header[1] < CHUNK_MIN_BYTES ? 0 : bytes;
}

static uint64_t resident_bytes_of(struct pagemap *pagemap, uint64_t chunk, uint64_t bytes)
{
	if (bytes < CHUNK_MEASURED_BYTES || pagemap->fd < 0)
		return bytes;
	uint64_t page_bytes = pagemap_page_bytes(), end = chunk + bytes;
	uint64_t edge_bytes = (page_bytes - chunk % page_bytes) % page_bytes + end % page_bytes;
	struct address_range inside = {chunk, chunk + MIN(bytes, CHUNK_MEASURED_MAX_BYTES)};
	return MIN(edge_bytes + pagemap_resident_bytes(pagemap, inside), bytes);
}

/* Returns its size, or 0 if it is no chunk. */
static uint64_t read_chunk(const struct memory *memory, uint64_t address, struct chunk *chunk)
{
	*chunk = (struct chunk){0};
	if (address % (2 * WORD) || !memory_read(memory, address, chunk, sizeof *chunk))
		return 0;
	uint64_t bytes = chunk->size & ~CHUNK_FLAGS;
	return bytes >= CHUNK_MIN_BYTES && bytes < CHUNK_MAX_BYTES ? bytes : 0;
}

/* The top chunk ends where its heap does, but a heap that has shrunk keeps no pages beyond that. */
static uint64_t top_bytes(const struct glibc_malloc *glibc, struct pagemap *pagemap, uint64_t arena)
{
	struct chunk chunk;
	uint64_t top = memory_word(glibc->memory, arena + glibc->top_offset);
	return resident_bytes_of(pagemap, top, read_chunk(glibc->memory, top, &chunk));
}

enum link {
	LINK_NEXT,
	LINK_END,
	LINK_BROKEN,
};

static enum link follow_bin(const struct glibc_malloc *glibc, struct pagemap *pagemap,
			    struct glibc_free_scan *scan, uint32_t bin)
{
	uint64_t head = bin_as_chunk(scan->arena + glibc->top_offset, bin);
	uint64_t from = scan->chunk ? scan->chunk : head;
	uint64_t address =
		scan->chunk ? scan->forward : memory_word(glibc->memory, head + 2 * WORD);
	if (address == head)
		return LINK_END;
	struct chunk chunk;
	uint64_t bytes = read_chunk(glibc->memory, address, &chunk);
	if (!bytes || chunk.back != from)
		return LINK_BROKEN;
	scan->list_bytes += resident_bytes_of(pagemap, address, bytes);
	scan->chunk = address;
	scan->forward = chunk.forward;
	return LINK_NEXT;
}

/* Since glibc 2.32, a link in a fast bin is XORed with its own address, shifted ("safe linking").
 */
static enum link follow_fast_bin(const struct glibc_malloc *glibc, struct glibc_free_scan *scan,
				 uint32_t bin)
{
	uint64_t head = scan->arena + glibc->top_offset - (FAST_BINS - bin) * WORD;
	uint64_t stored = scan->chunk ? scan->forward : memory_word(glibc->memory, head);
	uint64_t unmasked = scan->chunk ? stored ^ (scan->chunk + 2 * WORD) >> 12 : stored;
	if (!stored || !unmasked)
		return LINK_END;
	const uint64_t addresses[] = {unmasked, stored}, bytes = CHUNK_MIN_BYTES + 2 * WORD * bin;
	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		struct chunk chunk;
		if (read_chunk(glibc->memory, addresses[i], &chunk) != bytes)
			continue;
		scan->list_bytes += bytes;
		scan->chunk = addresses[i];
		scan->forward = chunk.forward;
		return LINK_NEXT;
	}
	return LINK_BROKEN;
}

/* The lists are the unsorted bin, the other bins from the largest down, and the fast bins. */
static enum link follow(const struct glibc_malloc *glibc, struct pagemap *pagemap,
			struct glibc_free_scan *scan)
{
	if (scan->list < BINS)
		return follow_bin(glibc, pagemap, scan, scan->list ? BINS - scan->list : 0);
	return glibc->top_offset > FAST_BINS * WORD
		       ? follow_fast_bin(glibc, scan, scan->list - BINS)
		       : LINK_END;
}

/* Most bins are empty, and one read shows which. */
static void skip_empty_bins(const struct glibc_malloc *glibc, struct glibc_free_scan *scan)
{
	uint64_t top_at = scan->arena + glibc->top_offset, bins[BINS][2];
	if (scan->list >= BINS ||
	    !memory_read(glibc->memory, top_at + BINS_AFTER_TOP, bins, sizeof bins))
		return;
	while (scan->list < BINS &&
	       bins[BINS - scan->list][0] == bin_as_chunk(top_at, BINS - scan->list))
		scan->list++;
}

static bool has_lists_left(const struct glibc_free_scan *scan)
{
	return scan->arenas && !scan->is_truncated &&
	       scan->list < (scan->is_second_pass ? BINS + FAST_BINS : 1 + LARGE_BINS);
}

static void end_list(const struct glibc_malloc *glibc, struct glibc_free_scan *scan, enum link link)
{
	scan->best_bytes =
		link == LINK_END ? scan->list_bytes : MAX(scan->best_bytes, scan->list_bytes);
	scan->chunk = scan->list_bytes = 0;
	if (link == LINK_BROKEN && !scan->is_truncated && ++scan->attempts < LIST_ATTEMPTS)
		return;
	scan->resident_bytes += scan->best_bytes;
	scan->best_bytes = scan->attempts = 0;
	scan->list++;
	skip_empty_bins(glibc, scan);
}

static bool begin_arena(const struct glibc_malloc *glibc, struct pagemap *pagemap,
			struct glibc_free_scan *scan)
{
	scan->arena = scan->arenas ? next_arena(glibc, scan->arena) : glibc->main_arena;
	if (!scan->arena || ++scan->arenas > GLIBC_MAX_ARENAS) {
		bool has_more = !scan->is_second_pass;
		scan->is_second_pass = true;
		scan->arenas = 0;
		return has_more;
	}
	scan->list = scan->is_second_pass ? 1 + LARGE_BINS : 0;
	if (scan->is_second_pass)
		skip_empty_bins(glibc, scan);
	else
		scan->resident_bytes += top_bytes(glibc, pagemap, scan->arena);
	return true;
}

bool glibc_malloc_scan_step(const struct glibc_malloc *glibc, struct pagemap *pagemap,
			    struct glibc_free_scan *scan)
{
	if (!has_lists_left(scan))
		return begin_arena(glibc, pagemap, scan);
	for (int i = 0; i < CHUNKS_PER_STEP && has_lists_left(scan); i++) {
		scan->is_truncated = scan->chunks >= scan->max_chunks;
		enum link link = scan->is_truncated ? LINK_BROKEN : follow(glibc, pagemap, scan);
		scan->chunks += link != LINK_END;
		if (link != LINK_NEXT)
			end_list(glibc, scan, link);
	}
	return true;
}
