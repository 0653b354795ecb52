#include "report/page/columns.h"

#include <sodium.h>
#include <zlib.h>

/* The highest level at which zlib uses its fast search. */
#define DEFLATE_LEVEL 3

void column_table_add(struct column_table *table, const int64_t row[COLUMN_TABLE_MAX_COLUMNS])
{
	for (size_t i = 0; i < COLUMN_TABLE_MAX_COLUMNS && table->names[i]; i++) {
		uint64_t value = (uint64_t)row[i];
		if (*table->names[i] == '+')
			value -= (uint64_t)table->previous[i];
		table->previous[i] = row[i];
		buffer_append_varint(&table->columns[i], value << 1 ^ (0 - (value >> 63)));
	}
	table->rows++;
}

void column_table_deinit(struct column_table *table)
{
	for (size_t i = 0; i < COLUMN_TABLE_MAX_COLUMNS; i++)
		buffer_deinit(&table->columns[i]);
}

static json_t *pack(const struct buffer *plain)
{
	uLongf size = compressBound(plain->length);
	AUTO_FREE unsigned char *packed = malloc(size);
	if (plain->failure || !packed ||
	    compress2(packed, &size, (const Bytef *)buffer_text(plain), plain->length,
		      DEFLATE_LEVEL) != Z_OK)
		return NULL;
	size_t text_size = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
	AUTO_FREE char *text = malloc(text_size);
	if (!text)
		return NULL;
	sodium_bin2base64(text, text_size, packed, size, sodium_base64_VARIANT_ORIGINAL);
	return json_stringn_nocheck(text, text_size - 1);
}

json_t *column_table_to_json(const struct column_table *table)
{
	struct json_state json = {0};
	json_auto_t *object = json_object();
	AUTO_BUFFER struct buffer plain = {0};
	json_put(&json, object, "rows", json_integer(table->rows));
	json_t *names = json_put(&json, object, "columns", json_array());
	for (size_t i = 0; i < COLUMN_TABLE_MAX_COLUMNS && table->names[i]; i++) {
		json_push(&json, names, json_string(table->names[i]));
		buffer_append(&plain, buffer_text(&table->columns[i]), table->columns[i].length);
		json.no_memory |= table->columns[i].failure != ERROR_NONE;
	}
	json_put(&json, object, "data", pack(&plain));
	return json.no_memory ? NULL : json_incref(object);
}
