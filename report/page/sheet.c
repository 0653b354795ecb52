#include "report/page/sheet.h"

#include <sodium.h>
#include <zlib.h>

/* The highest level at which zlib uses its fast search. */
#define DEFLATE_LEVEL 3

void sheet_add(struct sheet *sheet, const int64_t row[SHEET_MAX_COLUMNS])
{
	for (size_t i = 0; i < SHEET_MAX_COLUMNS && sheet->names[i]; i++) {
		uint64_t value = (uint64_t)row[i];
		if (*sheet->names[i] == '+')
			value -= (uint64_t)sheet->previous[i];
		sheet->previous[i] = row[i];
		buffer_append_varint(&sheet->columns[i], value << 1 ^ (0 - (value >> 63)));
	}
	sheet->rows++;
}

void sheet_deinit(struct sheet *sheet)
{
	for (size_t i = 0; i < SHEET_MAX_COLUMNS; i++)
		buffer_deinit(&sheet->columns[i]);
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

json_t *sheet_to_json(const struct sheet *sheet)
{
	struct writer writer = {0};
	json_auto_t *object = json_object();
	AUTO_BUFFER struct buffer plain = {0};
	put(&writer, object, "rows", json_integer(sheet->rows));
	json_t *names = put(&writer, object, "columns", json_array());
	for (size_t i = 0; i < SHEET_MAX_COLUMNS && sheet->names[i]; i++) {
		push(&writer, names, json_string(sheet->names[i]));
		buffer_append(&plain, buffer_text(&sheet->columns[i]), sheet->columns[i].length);
		writer.failed |= sheet->columns[i].failure != ERROR_NONE;
	}
	put(&writer, object, "data", pack(&plain));
	return writer.failed ? NULL : json_incref(object);
}
