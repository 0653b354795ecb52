#include "core/encoding.h"

#include <sys/param.h>
#include <unistr.h>

#include "core/cursor.h"
#include "core/span.h"
#include "core/text.h"

#define BYTE_ORDER_MARK 0xfeff

/* Text is converted in blocks on the stack, so that no copy of a key is left in freed memory. */
#define BLOCK_UNITS 512
#define UTF8_MAX_BYTES_PER_UNIT 3

static uint16_t take_unit(struct cursor *in, bool is_big_endian)
{
	return (uint16_t)(is_big_endian ? cursor_be(in, 2) : cursor_le(in, 2));
}

static bool starts_as_utf16(const void *bytes, size_t count, bool is_big_endian)
{
	struct cursor in = cursor_over(bytes, count);
	uint16_t first = take_unit(&in, is_big_endian), second = take_unit(&in, is_big_endian);
	return first == BYTE_ORDER_MARK ||
	       (first && first <= UINT8_MAX && second && second <= UINT8_MAX);
}

bool encoding_is_utf16(const void *bytes, size_t count)
{
	return starts_as_utf16(bytes, count, false) || starts_as_utf16(bytes, count, true);
}

void encoding_append_utf16(struct buffer *out, const void *bytes, size_t count, bool is_big_endian)
{
	uint16_t units[BLOCK_UNITS];
	uint8_t utf8[(BLOCK_UNITS + 1) * UTF8_MAX_BYTES_PER_UNIT];
	for (struct cursor in = cursor_over(bytes, count); in.left >= sizeof *units;) {
		size_t length = MIN(in.left / sizeof *units, BLOCK_UNITS);
		struct cursor block = in;
		for (size_t i = 0; i < length; i++)
			units[i] = take_unit(&block, is_big_endian);

		/* A surrogate in the last place of a full block may have its pair in the next. */
		for (const uint16_t *at = units;
		     (at = u16_check(at, length - (size_t)(at - units)));) {
			if (at == units + BLOCK_UNITS - 1)
				length--;
			else
				units[at - units] = TEXT_REPLACEMENT;
		}

		size_t utf8_bytes = sizeof utf8;
		if (u16_to_u8(units, length, utf8, &utf8_bytes))
			buffer_append(out, utf8, utf8_bytes);
		cursor_bytes(&in, length * sizeof *units);
	}
	explicit_bzero(units, sizeof units);
	explicit_bzero(utf8, sizeof utf8);
}

void encoding_append_block(struct encoding_state *state, struct buffer *out, const void *bytes,
			   size_t count)
{
	struct span text = span_over(bytes, count);
	if (!state->has_begun) {
		*state = (struct encoding_state){true, encoding_is_utf16(bytes, count),
						 !starts_as_utf16(bytes, count, false)};
		const char *wide_mark = state->is_big_endian ? "\xfe\xff" : "\xff\xfe";
		span_take(&text, state->is_utf16 ? wide_mark : ENCODING_UTF8_BOM);
	}
	if (state->is_utf16)
		encoding_append_utf16(out, text.at, span_length(text), state->is_big_endian);
	else
		buffer_append(out, text.at, span_length(text));
}

void encoding_append_utf8(struct buffer *out, const void *bytes, size_t count)
{
	encoding_append_block(&(struct encoding_state){0}, out, bytes, count);
}

void encoding_replace_invalid(struct buffer *text)
{
	if (!text->length)
		return;
	const uint8_t *end = text->data + text->length;
	for (const uint8_t *at = text->data; (at = u8_check(at, (size_t)(end - at)));)
		text->data[at - text->data] = '?';
}
