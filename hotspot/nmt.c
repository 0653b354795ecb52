#include "hotspot/nmt.h"

#include <string.h>
#include <sys/param.h>

#define WORD UINT64_C(8)
#define NAME_BYTES 64
#define COUNTER_MAX_BYTES (INT64_C(1) << 50)

/* NMT_TrackingLevel has the same two values in all releases. */
#define LEVEL_SUMMARY 2
#define LEVEL_DETAIL 3

static enum metric_id category_of(const char *name)
{
	static const struct {
		enum metric_id metric;
		const char *name;
	} categories[] = {
#define ROW(X, id, name, label) {METRIC_##id, label},
		NMT_CATEGORY_LIST(ROW, )
#undef ROW
	};
	for (size_t i = 0; i < COUNT_OF(categories); i++)
		if (strcmp(name, categories[i].name) == 0)
			return categories[i].metric;
	return strcmp(name, "GCCardSet") == 0 ? METRIC_NMT_GC : METRIC_NMT_REST;
}

static uint64_t size_of(struct address_range range)
{
	return range.end - range.begin;
}

/* A row of _strings has two names, of which the second is the one that reports use. */
static void read_tags(struct nmt *nmt, struct libraries *libraries, struct library *libjvm)
{
	uint64_t stride = 2 * WORD;
	struct address_range names =
		libraries_find_object(libraries, libjvm, "_ZN7NMTUtil8_stringsE");
	if (!names.begin) {
		names = libraries_find_object(libraries, libjvm,
					      "_ZN7NMTUtil18_memory_type_namesE");
		stride = WORD;
	}
	nmt->tag_count =
		size_of(names) / stride <= NMT_MAX_TAGS ? (uint32_t)(size_of(names) / stride) : 0;
	nmt->chunk_tag = NMT_MAX_TAGS;
	for (uint32_t tag = 0; tag < nmt->tag_count; tag++) {
		char name[NAME_BYTES];
		uint64_t text = memory_word(nmt->memory, names.begin + (tag + 1) * stride - WORD);
		memory_read_constant_text(libraries->memory, text, name, sizeof name);
		nmt->categories[tag] = (uint8_t)(category_of(name) - METRIC_NMT_CLASSES);
		if (strcmp(name, "Arena Chunk") == 0)
			nmt->chunk_tag = tag;
	}
}

/*
 * MallocMemorySnapshot has two counters for each tag and one for all. A counter is a count and a
 * size, and in later releases their peaks. A row of VirtualMemorySnapshot is the reserved and the
 * committed size, and later a peak.
 */
void nmt_init(struct nmt *nmt, struct libraries *libraries, struct library *libjvm)
{
	*nmt = (struct nmt){0};
	uint64_t level = memory_number(
		libraries->memory,
		libraries_find_symbol(libraries, libjvm, "_ZN10MemTracker15_tracking_levelE"), 4);
	if (level != LEVEL_SUMMARY && level != LEVEL_DETAIL)
		return;
	struct nmt found = {.memory = libraries->memory};
	read_tags(&found, libraries, libjvm);
	struct address_range malloced =
		libraries_find_object(libraries, libjvm, "_ZN19MallocMemorySummary9_snapshotE");
	struct address_range mapped =
		libraries_find_object(libraries, libjvm, "_ZN20VirtualMemorySummary9_snapshotE");
	found.malloc_at = malloced.begin;
	found.mapped_at = mapped.begin;
	for (uint64_t bytes = 2 * WORD; bytes <= 4 * WORD; bytes += WORD) {
		if (size_of(malloced) == (2 * found.tag_count + 1) * bytes)
			found.malloc_counter_bytes = bytes;
		if (size_of(mapped) == found.tag_count * bytes)
			found.mapped_row_bytes = bytes;
	}
	if (found.chunk_tag < found.tag_count && found.malloc_counter_bytes &&
	    found.mapped_row_bytes)
		*nmt = found;
}

/* The second word of a counter or a row. An arena's counter can be below zero for a moment. */
static int64_t size_at(const struct nmt *nmt, uint64_t address)
{
	int64_t bytes = (int64_t)memory_word(nmt->memory, address + WORD);
	return bytes > 0 && bytes < COUNTER_MAX_BYTES ? bytes : 0;
}

struct nmt_reading nmt_read(const struct nmt *nmt)
{
	struct nmt_reading reading = {.is_known = nmt->tag_count};
	int64_t spare_chunk_bytes = 0; /* arenas are made of chunks, which are counted as well */
	for (uint32_t tag = 0; tag < nmt->tag_count; tag++) {
		uint64_t row = nmt->malloc_at + 2 * nmt->malloc_counter_bytes * tag;
		int64_t bytes = size_at(nmt, row);
		int64_t arena_bytes = size_at(nmt, row + nmt->malloc_counter_bytes);
		spare_chunk_bytes += (tag == nmt->chunk_tag ? bytes : 0) - arena_bytes;
		reading.malloc_bytes[nmt->categories[tag]] +=
			(tag == nmt->chunk_tag ? 0 : bytes) + arena_bytes;
		if (nmt->categories[tag] == METRIC_NMT_GC - METRIC_NMT_CLASSES)
			reading.gc_mapped_bytes +=
				size_at(nmt, nmt->mapped_at + tag * nmt->mapped_row_bytes);
	}
	reading.malloc_bytes[NMT_CATEGORIES - 1] += MAX(spare_chunk_bytes, 0);
	return reading;
}
