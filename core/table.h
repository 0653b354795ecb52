/*
 * An array of fixed-size rows with a maximum count, addressed by 32-bit index. It can have a hash
 * index over the first bytes of each row. A row that does not fit, because of the maximum or for
 * lack of memory, is counted in `overflow`. Rows are never removed. A pointer to a row is valid
 * until the next row is added.
 *
 * uthash is not used, because its 56-byte handle is seven times the size of a stack node.
 */
#ifndef JDIAG_CORE_TABLE_H
#define JDIAG_CORE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TABLE_NONE UINT32_MAX
#define AUTO_TABLE __attribute__((cleanup(table_deinit)))

struct table {
	void *rows;
	uint32_t count;
	uint32_t capacity;
	uint32_t max_rows;
	uint32_t row_bytes;
	uint32_t key_bytes; /* 0 for a plain array; a key may hold no padding */
	uint32_t slot_count;
	uint32_t *slots;
	uint64_t overflow;
};

/* An empty table. Allocates nothing. */
struct table table_of(size_t row_bytes, size_t key_bytes, uint32_t max_rows);

/* Frees the rows. The table is empty again, and usable. */
void table_deinit(struct table *table);

/* Adds a row to a plain array. Returns its index or TABLE_NONE. */
uint32_t table_append(struct table *table, const void *row);

/* Returns the index of the row with this row's key, adding it if there is none; or TABLE_NONE. */
uint32_t table_intern(struct table *table, const void *row);

uint32_t table_find(const struct table *table, const void *key);

/* The row at `index`, or NULL if there is none: table_row(t, table_find(t, key)) is safe. */
static inline void *table_row(const struct table *table, uint32_t index)
{
	return index < table->count ? (char *)table->rows + (size_t)index * table->row_bytes : NULL;
}

/* Whether a row was refused although the table is not at its maximum. */
static inline bool table_lacked_memory(const struct table *table)
{
	return table->overflow && table->count < table->max_rows;
}

/* The hash differs in each run, so that input cannot be crafted to cause collisions. */
uint64_t table_hash(const void *bytes, size_t count);

#endif
