#include "collectors/memory/resident_scan.h"

#include <string.h>
#include <sys/param.h>

#include "core/text.h"

#define MIB (UINT64_C(1) << 20)
#define BYTES_PER_STEP (64 * MIB)

/* A thread's stack is above its guard pages: glibc's one, musl's two or HotSpot's few. */
#define GUARD_MAX_PAGES 8
#define STACK_MIN_BYTES (UINT64_C(64) << 10)
#define STACK_MAX_BYTES (256 * MIB)

/* Before Linux 6.7, a stack is joined with the mapping above it. A larger one may be such a pair.
 */
#define STACK_USUAL_BYTES (MIB + STACK_MIN_BYTES)

/* How far to search a mapping for a chunk that follows something else. */
#define SEARCH_MAX_PAGES 256

/* A larger file that is mapped read-only has no relocations, and so no anonymous pages. */
#define RELOCATED_FILE_MAX_BYTES (64 * MIB)

/* With compressed references, the heap ends below this. Little else is so low. */
#define LOW_HEAP_END (UINT64_C(32) << 30)

struct region {
	struct address_range range;
	enum region_kind kind;
};

static bool is_anonymous(const struct mapping *mapping)
{
	return !mapping->path[0] || text_starts_with(mapping->path, "[anon:");
}

void resident_scan_init(struct resident_scan *scan, struct buffer *maps, struct pagemap *pagemap)
{
	*scan = (struct resident_scan){
		.pagemap = pagemap,
		.text = *maps,
		.mappings = table_of(sizeof(struct mapping), 0, RESIDENT_SCAN_MAX_MAPPINGS),
		.regions = table_of(sizeof(struct region), 0, RESIDENT_SCAN_MAX_MAPPINGS),
	};
	*maps = (struct buffer){0};
	uint64_t end = 0, heap_offset = 0;
	for (char *rest = (char *)scan->text.data, *line; (line = strsep(&rest, "\n"));) {
		/* The text is not of one moment, so a mapping that has grown can be in it twice. */
		struct mapping mapping;
		if (!maps_parse_line(line, &mapping) || mapping.end <= MAX(end, mapping.start))
			continue;
		mapping.start = MAX(mapping.start, end);
		end = mapping.end;
		table_append(&scan->mappings, &mapping);
		if (!mapping.is_shared || !strstr(mapping.path, "java_heap"))
			continue;
		if (!scan->has_shared_heap)
			heap_offset = mapping.offset;
		scan->has_heap_aliases |= scan->has_shared_heap && mapping.offset == heap_offset;
		scan->has_shared_heap = true;
	}
}

void resident_scan_deinit(struct resident_scan *scan)
{
	buffer_deinit(&scan->text);
	table_deinit(&scan->mappings);
	table_deinit(&scan->regions);
}

const struct mapping *resident_scan_find_file(const struct resident_scan *scan, const char *prefix,
					      bool is_writable)
{
	const struct mapping *mapping;
	for (uint32_t i = 0; (mapping = table_row(&scan->mappings, i)); i++) {
		const char *slash = strrchr(mapping->path, '/');
		if (slash && text_starts_with(slash + 1, prefix) &&
		    mapping->is_writable == is_writable)
			break;
	}
	return mapping;
}

void resident_scan_add_region(struct resident_scan *scan, struct address_range range,
			      enum region_kind kind)
{
	scan->has_arena_heaps |= kind == REGION_ARENA;
	if (range.begin < range.end)
		table_append(&scan->regions, &(struct region){range, kind});
}

/* An arena's heap is aligned, and its unused part is reserved. Full ones are joined. */
static bool looks_like_arena(const struct mapping *mapping, const struct mapping *next)
{
	bool has_reserve = next && next->start == mapping->end && !next->is_accessible;
	return is_anonymous(mapping) && mapping->is_writable && !mapping->is_executable &&
	       mapping->start > LOW_HEAP_END * 2 && mapping->start % GLIBC_HEAP_BYTES == 0 &&
	       (mapping->end % GLIBC_HEAP_BYTES == 0 ||
		(has_reserve && next->end >= roundup(mapping->end, GLIBC_HEAP_BYTES)));
}

void resident_scan_guess_regions(struct resident_scan *scan, uint64_t heap_max_bytes)
{
	struct address_range run = {0};
	const struct mapping *mapping;
	for (uint32_t i = 0; (mapping = table_row(&scan->mappings, i)); i++) {
		if (looks_like_arena(mapping, table_row(&scan->mappings, i + 1)))
			resident_scan_add_region(
				scan, (struct address_range){mapping->start, mapping->end},
				REGION_ARENA);
		run = (struct address_range){mapping->start == run.end ? run.begin : mapping->start,
					     mapping->end};
		if (!heap_max_bytes || run.begin + heap_max_bytes > MIN(run.end, LOW_HEAP_END))
			continue;
		run.end = run.begin + heap_max_bytes;
		resident_scan_add_region(scan, run, REGION_HEAP);
		heap_max_bytes = 0;
	}
}

static int compare_regions(const void *first, const void *second)
{
	const struct region *a = first, *b = second;
	return (a->range.begin > b->range.begin) - (a->range.begin < b->range.begin);
}

static uint64_t accessible_bytes(const struct resident_scan *scan, struct address_range range)
{
	uint64_t bytes = 0;
	const struct mapping *mapping;
	for (uint32_t i = 0; (mapping = table_row(&scan->mappings, i)); i++)
		if (mapping->is_accessible && !mapping->is_shared && mapping->start < range.end &&
		    mapping->end > range.begin)
			bytes += MIN(mapping->end, range.end) - MAX(mapping->start, range.begin);
	return bytes;
}

void resident_scan_start(struct resident_scan *scan, const struct memory *memory)
{
	scan->memory = memory;
	if (scan->regions.count)
		qsort(scan->regions.rows, scan->regions.count, sizeof(struct region),
		      compare_regions);
	const struct region *region;
	for (uint32_t i = 0; (region = table_row(&scan->regions, i)); i++)
		if (region->kind == REGION_HEAP)
			scan->heap_mapped_bytes += accessible_bytes(scan, region->range);
	scan->is_heap_measured =
		scan->heap_mapped_bytes && scan->heap_mapped_bytes <= RESIDENT_SCAN_MAX_HEAP_BYTES;
}

static bool is_stack(const struct resident_scan *scan, const struct mapping *mapping)
{
	const struct mapping *below = table_row(&scan->mappings, scan->mapping - 1);
	uint64_t bytes = mapping->end - mapping->start;
	return below && below->end == mapping->start && !below->is_accessible &&
	       is_anonymous(mapping) && is_anonymous(below) &&
	       below->end - below->start <= GUARD_MAX_PAGES * pagemap_page_bytes() &&
	       bytes >= STACK_MIN_BYTES && (bytes <= STACK_MAX_BYTES || scan->memory);
}

/* Only resident pages are read. Reading another would make the kernel map or swap it in. */
static struct address_range find_chunk(const struct resident_scan *scan, const uint64_t *pages,
				       size_t count, uint64_t mapping_end)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t bytes = glibc_malloc_mapped_chunk_bytes(scan->memory, pages[i]);
		if (bytes && bytes <= mapping_end - pages[i])
			return (struct address_range){pages[i], pages[i] + bytes};
	}
	return (struct address_range){0};
}

/* The chunk that malloc has mapped at the start of `region`, or else the part that has none. */
static struct region split_at_chunk(const struct resident_scan *scan, struct region region,
				    uint64_t mapping_end)
{
	uint64_t pages[SEARCH_MAX_PAGES], begin = region.range.begin;
	struct address_range near = {begin, begin + pagemap_page_bytes()};
	size_t count = pagemap_list_resident(scan->pagemap, near, pages, 1);
	struct address_range chunk = find_chunk(scan, pages, count, mapping_end);
	if (chunk.end)
		return (struct region){chunk, REGION_MAPPED_CHUNK};

	near.end = begin + MIN(region.range.end - begin, BYTES_PER_STEP);
	count = pagemap_list_resident(scan->pagemap, near, pages, COUNT_OF(pages));
	chunk = find_chunk(scan, pages, count, mapping_end);
	if (chunk.begin == begin)
		return (struct region){chunk, REGION_MAPPED_CHUNK};
	if (chunk.end)
		region.range.end = chunk.begin;
	else if (count < COUNT_OF(pages) && region.kind == REGION_UNKNOWN)
		region.range.end = near.end; /* the search goes on from there */
	return region;
}

/* For memory in no known region, up to `end`. */
static struct region classify_by_shape(const struct resident_scan *scan,
				       const struct mapping *mapping, uint64_t end)
{
	struct region region = {{scan->address, end}, REGION_UNKNOWN};
	bool is_first = scan->address == mapping->start || scan->kind == REGION_METASPACE;
	if (strcmp(mapping->path, "[heap]") == 0)
		region.kind = REGION_ARENA;
	else if (text_starts_with(mapping->path, "[stack") || (is_first && is_stack(scan, mapping)))
		region.kind = REGION_STACK;
	else if (!is_anonymous(mapping))
		region.kind = REGION_FILE;
	else if (mapping->is_executable)
		region.kind = REGION_CODE;

	bool may_have_chunks = region.kind == REGION_UNKNOWN ||
			       (region.kind == REGION_STACK && is_anonymous(mapping) &&
				end - scan->address > STACK_USUAL_BYTES);
	return may_have_chunks && scan->memory ? split_at_chunk(scan, region, mapping->end)
					       : region;
}

static struct region classify(struct resident_scan *scan, const struct mapping *mapping)
{
	const struct region *known;
	while ((known = table_row(&scan->regions, scan->region)) &&
	       known->range.end <= scan->address)
		scan->region++;
	if (known && known->kind == REGION_METASPACE && !is_anonymous(mapping))
		known = NULL; /* the CDS archive */
	if (known && known->range.begin <= scan->address)
		return (struct region){{scan->address, MIN(known->range.end, mapping->end)},
				       known->kind};
	return classify_by_shape(scan, mapping,
				 known ? MIN(known->range.begin, mapping->end) : mapping->end);
}

static bool may_have_anonymous_pages(const struct mapping *mapping)
{
	return mapping->is_accessible && !mapping->is_shared &&
	       (mapping->is_writable || is_anonymous(mapping) ||
		(!mapping->is_executable &&
		 mapping->end - mapping->start <= RELOCATED_FILE_MAX_BYTES));
}

bool resident_scan_step(struct resident_scan *scan)
{
	const struct mapping *mapping;
	while ((mapping = table_row(&scan->mappings, scan->mapping)) &&
	       (scan->address >= mapping->end || !may_have_anonymous_pages(mapping)))
		scan->mapping++;
	if (!mapping || scan->pagemap->fd < 0)
		return false;

	scan->address = MAX(scan->address, mapping->start);
	if (scan->address >= scan->same_until) {
		struct region region = classify(scan, mapping);
		scan->kind = region.kind;
		scan->same_until = region.range.end;
	}
	struct address_range range = {scan->address, scan->same_until};
	if (scan->kind != REGION_HEAP || scan->is_heap_measured) {
		range.end = range.begin + MIN(range.end - range.begin, BYTES_PER_STEP);
		scan->bytes[scan->kind] += pagemap_resident_bytes(scan->pagemap, range);
	}
	scan->address = range.end;
	return true;
}
