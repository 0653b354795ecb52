#include "report/page/columns.h"

#include <sodium.h>

#include "core/gzip.h"

/* For a larger table, speed matters more than making it a twentieth smaller. */
#define FAST_COMPRESSION_BYTES ((size_t)1 << 20)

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
	AUTO_BUFFER struct buffer packed = {0};
	struct buffer_sink sink = sink_to_buffer(&packed);
	AUTO_GZIP_SINK struct gzip_sink gzip;
	gzip_sink_init(&gzip, &sink.sink);
	gzip.member_bytes = SIZE_MAX; /* a browser refuses a second member */
	if (plain->length > FAST_COMPRESSION_BYTES)
		gzip_sink_use_fastest(&gzip);
	struct error err;
	if (plain->failure || sink_write(&gzip.sink, plain->data, plain->length, &err) < 0 ||
	    gzip_sink_finish(&gzip, &err) < 0)
		return NULL;
	size_t text_size = sodium_base64_encoded_len(packed.length, sodium_base64_VARIANT_ORIGINAL);
	AUTO_FREE char *text = malloc(text_size);
	if (!text)
		return NULL;
	sodium_bin2base64(text, text_size, packed.data, packed.length,
			  sodium_base64_VARIANT_ORIGINAL);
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
