#include "core/encoding.h"

#include "core/span.h"
#include "core/text.h"

#define BYTE_ORDER_MARK 0xfeff

/* The UTF-16 unit at byte `at`, or 0 past the end. */
static uint16_t unit_at(const uint8_t *bytes, size_t count, size_t at, bool is_big_endian)
{
	if (at + 2 > count)
		return 0;
	return (uint16_t)(bytes[at + !is_big_endian] << 8 | bytes[at + is_big_endian]);
}

static bool starts_as_utf16(const uint8_t *bytes, size_t count, bool is_big_endian)
{
	uint16_t first = unit_at(bytes, count, 0, is_big_endian);
	uint16_t second = unit_at(bytes, count, 2, is_big_endian);
	return first == BYTE_ORDER_MARK ||
	       (first && first <= UINT8_MAX && second && second <= UINT8_MAX);
}

bool encoding_is_utf16(const void *bytes, size_t count)
{
	return starts_as_utf16(bytes, count, false) || starts_as_utf16(bytes, count, true);
}

void encoding_append_utf16(struct buffer *out, const void *bytes, size_t count, bool is_big_endian)
{
	for (size_t at = 0; at + 2 <= count;)
		at += 2 * text_append_utf16(out, unit_at(bytes, count, at, is_big_endian),
					    unit_at(bytes, count, at + 2, is_big_endian));
}

void encoding_append_utf8(struct buffer *out, const void *bytes, size_t count)
{
	struct span text = span_over(bytes, count);
	if (!encoding_is_utf16(bytes, count)) {
		span_take(&text, ENCODING_UTF8_BOM);
		buffer_append(out, text.at, span_length(text));
		return;
	}
	bool is_big_endian = !starts_as_utf16(bytes, count, false);
	if (unit_at(bytes, count, 0, is_big_endian) == BYTE_ORDER_MARK)
		text.at += 2;
	encoding_append_utf16(out, text.at, span_length(text), is_big_endian);
}
