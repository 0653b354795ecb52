#include "formats/hprof/graph/store.h"

#include <string.h>

#include "core/counting_sort.h"
#include "core/secret.h"
#include "formats/hprof/graph/packing.h"

#define REGION_NUMBERS (1U << STORE_REGION_SHIFT)
#define BLOCK_OBJECTS 16
#define OWN_PAGES_BYTES 4096
#define SORT_BITS (STORE_REGION_SHIFT / 2)

/*
 * A record's first byte has the distance from the previous record in its high half, and the count
 * of the object's bytes in its low half. What does not fit there follows as a packed number.
 */
#define DISTANCE_FOLLOWS 0U
#define COUNT_FOLLOWS 15U

/* A position is an object's number within its region. */
struct block {
	uint32_t position, offset;
};

struct store_region {
	uint64_t number;

	/* See give_own_pages. */
	struct buffer records;
	uint32_t count, last_position;
	bool is_unsorted;

	struct block *blocks; /* every BLOCK_OBJECTS-th record */
	uint32_t *directory;  /* for each position >> shift: how many blocks start before that */
	unsigned shift;
};

void object_store_init(struct object_store *store)
{
	*store = (struct object_store){.regions = table_of(sizeof(struct store_region),
							   sizeof(uint64_t), STORE_MAX_REGIONS)};
}

void object_store_deinit(struct object_store *store)
{
	struct store_region *region;
	for (uint32_t i = 0; (region = table_row(&store->regions, i)); i++) {
		buffer_deinit(&region->records);
		free(region->blocks);
		free(region->directory);
	}
	table_deinit(&store->regions);
	store->recent = NULL;
}

/* A secret buffer has its own pages, so growing and freeing large regions leaves no holes. */
static void give_own_pages(struct buffer *records)
{
	AUTO_BUFFER struct buffer small = buffer_take(records);
	*records = secret_buffer();
	buffer_append(records, small.data, small.length);
}

static inline bool append_record(struct store_region *region, uint32_t position,
				 const uint8_t *bytes, size_t count)
{
	uint8_t head[1 + 2 * PACKED_MAX_BYTES], *end = head + 1;
	uint32_t distance = position - region->last_position;
	if (!distance || distance > 15) {
		end = pack_number(end, difference_of(position, region->last_position));
		distance = DISTANCE_FOLLOWS;
	}
	if (count >= COUNT_FOLLOWS)
		end = pack_number(end, count);
	head[0] = (uint8_t)(distance << 4 | (count < COUNT_FOLLOWS ? count : COUNT_FOLLOWS));

	if (!region->records.is_secret && region->records.length >= OWN_PAGES_BYTES)
		give_own_pages(&region->records);
	uint8_t *to = buffer_extend(&region->records, (size_t)(end - head) + count);
	if (!to)
		return false;
	*to++ = head[0];
	for (const uint8_t *from = head + 1; from < end;)
		*to++ = *from++;
	memcpy(to, bytes, count);
	region->is_unsorted |= position < region->last_position;
	region->last_position = position;
	region->count++;
	return true;
}

/* Sets `object` to the record that starts at its end. Returns the change of position. */
static inline uint32_t next_record(struct stored_object *object)
{
	const uint8_t *at = object->end + 1;
	uint32_t distance = *object->end >> 4;
	size_t count = *object->end & 15;
	if (distance == DISTANCE_FOLLOWS)
		distance = (uint32_t)add_difference(0, unpack_number(&at));
	if (count == COUNT_FOLLOWS)
		count = unpack_number(&at);
	object->at = at;
	object->end = at + count;
	return distance;
}

static inline struct stored_object before_record(const struct store_region *region, uint32_t offset)
{
	const uint8_t *records = region->records.data;
	return (struct stored_object){NULL, records + offset, records + region->records.length};
}

enum error_code object_store_add(struct object_store *store, uint64_t number, const uint8_t *bytes,
				 size_t count)
{
	if (!store->recent || store->recent->number != number >> STORE_REGION_SHIFT) {
		const struct store_region empty = {.number = number >> STORE_REGION_SHIFT};
		store->recent = table_row(&store->regions, table_intern(&store->regions, &empty));
		if (!store->recent)
			return store->regions.count == STORE_MAX_REGIONS ? ERROR_LIMIT
									 : ERROR_MEMORY;
	}
	store->bytes += 1 + count;
	return append_record(store->recent, number % REGION_NUMBERS, bytes, count) ? ERROR_NONE
										   : ERROR_MEMORY;
}

static bool sort_region(struct store_region *region)
{
	uint32_t count = region->count, position = 0;
	AUTO_FREE struct block *records = calloc(count, sizeof *records);
	AUTO_FREE uint32_t *order = calloc(count, sizeof *order);
	AUTO_FREE uint32_t *digits = calloc(count, sizeof *digits);
	if (!records || !order || !digits)
		return false;
	struct stored_object object = before_record(region, 0);
	for (uint32_t i = 0; i < count; i++) {
		records[i].offset = (uint32_t)(object.end - region->records.data);
		records[i].position = position += next_record(&object);
		order[i] = i;
	}
	for (unsigned shift = 0; shift < STORE_REGION_SHIFT; shift += SORT_BITS) {
		for (uint32_t i = 0; i < count; i++)
			digits[i] = (records[i].position >> shift) % (1U << SORT_BITS);
		if (!counting_sort(order, count, digits, 1U << SORT_BITS))
			return false;
	}

	struct store_region sorted = {.number = region->number};
	for (uint32_t i = 0; i < count; i++) {
		object = before_record(region, records[order[i]].offset);
		next_record(&object);
		append_record(&sorted, records[order[i]].position, object.at,
			      (size_t)(object.end - object.at));
	}
	buffer_deinit(&region->records);
	*region = sorted;
	return !sorted.records.failure;
}

static bool make_directory(struct store_region *region, uint32_t block_count)
{
	while (REGION_NUMBERS >> region->shift > block_count && region->shift < STORE_REGION_SHIFT)
		region->shift++;
	uint32_t entries = (REGION_NUMBERS >> region->shift) + 1, block = 0;
	region->directory = calloc(entries, sizeof *region->directory);
	for (uint32_t i = 0; region->directory && i < entries; i++) {
		while (block < block_count && region->blocks[block].position < i << region->shift)
			block++;
		region->directory[i] = block;
	}
	return region->directory;
}

bool object_store_index(struct object_store *store,
			void (*visit)(void *context, const struct stored_object *object),
			void *context)
{
	struct store_region *region;
	for (uint32_t r = 0; (region = table_row(&store->regions, r)); r++) {
		if (region->is_unsorted && !sort_region(region))
			return false;
		uint32_t block_count = (region->count + BLOCK_OBJECTS - 1) / BLOCK_OBJECTS;
		region->blocks = calloc(block_count, sizeof *region->blocks);
		if (!region->blocks)
			return false;
		struct stored_object object = before_record(region, 0);
		for (uint32_t i = 0, position = 0; i < region->count; i++) {
			uint32_t offset = (uint32_t)(object.end - region->records.data);
			position += next_record(&object);
			if (i % BLOCK_OBJECTS == 0)
				region->blocks[i / BLOCK_OBJECTS] =
					(struct block){position, offset};
			visit(context, &object);
		}
		if (!make_directory(region, block_count))
			return false;
	}
	return true;
}

bool object_store_find(struct object_store *store, uint64_t number, struct stored_object *found)
{
	uint64_t region_number = number >> STORE_REGION_SHIFT;
	if (!store->recent || store->recent->number != region_number)
		store->recent =
			table_row(&store->regions, table_find(&store->regions, &region_number));
	const struct store_region *region = store->recent;
	uint32_t wanted = number % REGION_NUMBERS;
	if (!region || wanted > region->last_position)
		return false;

	/* `after` becomes the first block that starts after the wanted object. */
	const uint32_t *entry = region->directory + (wanted >> region->shift);
	uint32_t after = entry[0];
	for (uint32_t high = entry[1]; after < high;) {
		uint32_t middle = after + (high - after) / 2;
		bool is_before = region->blocks[middle].position <= wanted;
		after = is_before ? middle + 1 : after;
		high = is_before ? high : middle;
	}
	if (!after)
		return false;
	struct stored_object object = before_record(region, region->blocks[after - 1].offset);
	uint32_t position = region->blocks[after - 1].position;
	for (next_record(&object); position < wanted;)
		position += next_record(&object);
	*found = object;
	return position == wanted;
}

uint64_t object_store_distance(const struct stored_object *object)
{
	struct stored_object next = *object;
	return next.end < next.region_end ? next_record(&next) : 0;
}
