#include "core/table.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct table table_of(size_t row_bytes, size_t key_bytes, uint32_t max_rows)
{
	return (struct table){.row_bytes = (uint32_t)row_bytes,
			      .key_bytes = (uint32_t)key_bytes,
			      .max_rows = max_rows};
}

void table_deinit(struct table *table)
{
	free(table->rows);
	free(table->slots);
	*table = table_of(table->row_bytes, table->key_bytes, table->max_rows);
}

static uint64_t mix(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15U;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t hash_of(const void *bytes, size_t count)
{
	/* ASLR makes the address of errno a random seed that costs nothing to get. */
	uint64_t hash = (uintptr_t)&errno ^ count, word;
	const uint8_t *at = bytes;
	for (; count >= sizeof word; count -= sizeof word, at += sizeof word) {
		memcpy(&word, at, sizeof word);
		hash = mix(hash ^ word);
	}
	word = 0;
	if (count)
		memcpy(&word, at, count);
	return mix(hash ^ word);
}

uint64_t table_hash(const void *bytes, size_t count)
{
	return hash_of(bytes, count);
}

/*
 * A slot holds a row's index plus one. That is less than the number of slots, so the higher bits
 * can hold a part of the hash. Comparing those bits avoids reading nearly all rows that do not
 * match.
 */
struct probe {
	uint32_t *slot; /* the key's slot, or the empty slot where it belongs */
	uint32_t tag;
};

INLINE struct probe probe_with(const struct table *table, const void *key, size_t key_bytes)
{
	uint64_t hash = hash_of(key, key_bytes);
	uint32_t mask = table->slot_count - 1, tag = (uint32_t)(hash >> 32) & ~mask;
	for (uint32_t at = (uint32_t)hash;; at++) {
		uint32_t *slot = &table->slots[at & mask];
		if (!*slot || ((*slot & ~mask) == tag &&
			       memcmp((const char *)table->rows +
					      (size_t)((*slot & mask) - 1) * table->row_bytes,
				      key, key_bytes) == 0))
			return (struct probe){slot, tag};
	}
}

/* With a constant size, the compiler hashes and compares in a few instructions. */
static struct probe probe_for(const struct table *table, const void *key)
{
	if (table->key_bytes == 4)
		return probe_with(table, key, 4);
	if (table->key_bytes == 16)
		return probe_with(table, key, 16);
	if (table->key_bytes == 8)
		return probe_with(table, key, 8);
	if (table->key_bytes == 12)
		return probe_with(table, key, 12);
	return probe_with(table, key, table->key_bytes);
}

static bool grow_index(struct table *table)
{
	if (table->count < table->slot_count / 3 * 2)
		return true;
	uint32_t slot_count = table->slot_count ? table->slot_count * 2 : 32;
	uint32_t *slots = slot_count ? calloc(slot_count, sizeof *slots) : NULL;
	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->slot_count = slot_count;
	for (uint32_t i = 0; i < table->count; i++) {
		struct probe probe =
			probe_for(table, (char *)table->rows + (size_t)i * table->row_bytes);
		*probe.slot = probe.tag | (i + 1);
	}
	return true;
}

static bool grow_rows(struct table *table)
{
	if (table->count < table->capacity)
		return true;
	uint64_t capacity = (uint64_t)table->capacity + table->capacity / 2 + 16;
	if (capacity > table->max_rows)
		capacity = table->max_rows;
	void *rows = realloc(table->rows, capacity * table->row_bytes);
	if (!rows)
		return false;
	table->rows = rows;
	table->capacity = (uint32_t)capacity;
	return true;
}

uint32_t table_append(struct table *table, const void *row)
{
	if (table->count >= table->max_rows || !grow_rows(table) ||
	    (table->key_bytes && !grow_index(table))) {
		table->overflow++;
		return TABLE_NONE;
	}
	void *to = (char *)table->rows + (size_t)table->count * table->row_bytes;
	if (table->row_bytes == 8)
		memcpy(to, row, 8);
	else if (table->row_bytes == 4)
		memcpy(to, row, 4);
	else
		memcpy(to, row, table->row_bytes);
	return table->count++;
}

uint32_t table_find(const struct table *table, const void *key)
{
	return table->slot_count ? (*probe_for(table, key).slot & (table->slot_count - 1)) - 1
				 : TABLE_NONE;
}

uint32_t table_intern(struct table *table, const void *row)
{
	uint32_t slot_count = table->slot_count;
	struct probe probe = slot_count ? probe_for(table, row) : (struct probe){0};
	if (probe.slot && *probe.slot)
		return (*probe.slot & (slot_count - 1)) - 1;
	uint32_t index = table_append(table, row);
	if (index == TABLE_NONE)
		return index;
	if (!probe.slot || table->slot_count != slot_count)
		probe = probe_for(table, row);
	*probe.slot = probe.tag | (index + 1);
	return index;
}
