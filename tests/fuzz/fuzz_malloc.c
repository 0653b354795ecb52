/*
 * The reader of glibc's arenas, on two valid arenas that the input damages. Each six bytes of input
 * are the index of a word, and what to put there: a number, or the address of another word.
 */
#include <string.h>

#include "core/cleanup.h"
#include "proc/glibc_malloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define BASE GLIBC_HEAP_BYTES
#define WORDS 2048

/* Indexes of words. The memory starts with a heap, whose arena follows its header. */
#define SECOND_ARENA 6
#define MAIN_ARENA 400
#define CHUNKS 1000
#define TOP 12
#define NEXT (TOP + 258)

static uint64_t words[WORDS];

static uint64_t address_of(size_t word)
{
	return BASE + word * sizeof *words;
}

static size_t read_words(const struct memory *memory, uint64_t address, void *out, size_t count)
{
	(void)memory;
	if (address < BASE || count > sizeof words || address - BASE > sizeof words - count)
		return 0;
	memcpy(out, (char *)words + (address - BASE), count);
	return count;
}

/* It has a top chunk of 64 bytes, one of 48 in the unsorted bin, and one of 32 in a fast bin. */
static void build_arena(size_t arena, size_t next, size_t chunk)
{
	for (size_t bin = arena + TOP + 2; bin < arena + NEXT - 2; bin += 2)
		words[bin] = words[bin + 1] = address_of(bin - 2);
	words[arena + NEXT] = address_of(next);
	words[arena + TOP] = address_of(chunk + 20);
	words[chunk + 21] = 64;
	words[arena + TOP + 2] = words[arena + TOP + 3] = address_of(chunk);
	words[chunk + 1] = 48;
	words[chunk + 2] = words[chunk + 3] = address_of(arena + TOP);
	words[arena + 2] = address_of(chunk + 10);
	words[chunk + 11] = 32;
	words[chunk + 12] = address_of(chunk + 12) >> 12;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	memset(words, 0, sizeof words);
	words[0] = address_of(SECOND_ARENA);
	build_arena(SECOND_ARENA, MAIN_ARENA, CHUNKS);
	build_arena(MAIN_ARENA, SECOND_ARENA, CHUNKS + 100);
	uint16_t change[3];
	for (size_t at = 0; at + sizeof change <= size; at += sizeof change) {
		memcpy(change, data + at, sizeof change);
		words[change[0] % WORDS] = change[1] & 1
						   ? address_of(change[2] % WORDS)
						   : (uint64_t)change[2] << change[1] / 2 % 64;
	}

	const struct memory memory = {.read = read_words};
	struct glibc_malloc glibc;
	glibc_malloc_find(&glibc, &memory,
			  (struct address_range){address_of(MAIN_ARENA), address_of(CHUNKS)});
	AUTO_TABLE struct table heaps = table_of(sizeof(struct address_range), 0, GLIBC_MAX_HEAPS);
	glibc_malloc_list_heaps(&glibc, &heaps);
	glibc_malloc_mapped_chunk_bytes(&memory, address_of(CHUNKS));
	struct glibc_free_scan scan = {.max_chunks = 1000};
	while (glibc_malloc_scan_step(&glibc, &(struct pagemap){.fd = -1}, &scan))
		continue;
	if (size < sizeof change && (heaps.count != 1 || scan.resident_bytes != 2 * (64 + 48 + 32)))
		abort();
	return 0;
}
