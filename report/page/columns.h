/*
 * A compressed table of integers for the HTML report. Each column is encoded as zigzag varints, and
 * the columns together are gzipped and written in base64; web/data.js decodes them. Text is never
 * stored this way, so that grep can find every name that a page discloses.
 */
#ifndef JDIAG_REPORT_PAGE_COLUMNS_H
#define JDIAG_REPORT_PAGE_COLUMNS_H

#include "core/json.h"

#define COLUMN_TABLE_MAX_COLUMNS 12
#define AUTO_COLUMN_TABLE __attribute__((cleanup(column_table_deinit)))

/* Initialise only `names`. A column whose name starts with '+' is delta-encoded. */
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

/* Returns NULL if memory runs out. */
json_t *column_table_to_json(const struct column_table *table);

#endif
