/*
 * A table of whole numbers on its way into the page: each column as zigzag varints, all of them
 * deflated, in base64. Text is never packed so, and can be searched for in the file. web/data.js
 * reads it back.
 */
#ifndef JDIAG_REPORT_PAGE_COLUMNS_H
#define JDIAG_REPORT_PAGE_COLUMNS_H

#include "core/json.h"

#define COLUMN_TABLE_MAX_COLUMNS 12
#define AUTO_COLUMN_TABLE __attribute__((cleanup(column_table_deinit)))

/* Zeroed but for `names`. A name that starts with '+' is stored as steps from row to row. */
struct column_table {
	const char *names[COLUMN_TABLE_MAX_COLUMNS];
	struct buffer columns[COLUMN_TABLE_MAX_COLUMNS];
	int64_t previous[COLUMN_TABLE_MAX_COLUMNS];
	uint32_t rows;
};

#define COLUMN_TABLE_ADD(table, ...)                                                               \
	column_table_add(table, (const int64_t[COLUMN_TABLE_MAX_COLUMNS]){__VA_ARGS__})

void column_table_add(struct column_table *table, const int64_t row[COLUMN_TABLE_MAX_COLUMNS]);
void column_table_deinit(struct column_table *table);

/* NULL for lack of memory. */
json_t *column_table_to_json(const struct column_table *table);

#endif
