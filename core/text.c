#include "core/text.h"

#include <string.h>

/* One UTF-8 sequence, surrogates allowed. Returns 0 if it is malformed or overlong. */
static size_t decode_sequence(const uint8_t *bytes, size_t length, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	if (!length || bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	size_t count = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	if (count > length)
		return 0;
	uint32_t value = bytes[0] & (0x7fU >> count);
	for (size_t i = 1; i < count; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	*character = value;
	return value >= smallest[count] && value <= 0x10ffff ? count : 0;
}

size_t text_decode(const char *text, size_t length, uint32_t *character)
{
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] && bytes[0] < 0x80) {
		*character = bytes[0];
		return 1;
	}
	uint32_t first = 0, second = 0;
	size_t count = decode_sequence(bytes, length, &first);
	*character = TEXT_REPLACEMENT;
	if (!count)
		return length > 1 && bytes[0] == 0xc0 && bytes[1] == 0x80 ? 2 : 1;
	if (first < 0xd800 || first > 0xdfff) {
		*character = first;
	} else if (first < 0xdc00 && decode_sequence(bytes + 3, length - 3, &second) &&
		   second >= 0xdc00 && second <= 0xdfff) {
		*character = 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
		return 6;
	}
	return count;
}

void text_append_character(struct buffer *out, uint32_t character)
{
	static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned more = 0U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	buffer_append_byte(out, (uint8_t)(lead[more] | character >> (6 * more)));
	while (more--)
		buffer_append_byte(out, (uint8_t)(0x80 | (character >> (6 * more) & 0x3f)));
}

void text_append_valid(struct buffer *out, const char *text, size_t length)
{
	for (size_t at = 0; at < length;) {
		uint32_t character;
		at += text_decode(text + at, length - at, &character);
		text_append_character(out, character);
	}
}

static bool is_terminal_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void text_append_printable(struct buffer *out, const char *text)
{
	size_t plain = 0;
	while (text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	buffer_append(out, text, plain);

	for (size_t at = plain, length = plain + strlen(text + plain); at < length;) {
		uint32_t character;
		at += text_decode(text + at, length - at, &character);
		if (character == '\n')
			buffer_append_text(out, "\\n");
		else if (is_terminal_control(character))
			buffer_printf(out, "\\u%04x", character);
		else
			text_append_character(out, character);
	}
}

bool text_is_printable(const char *text)
{
	for (size_t at = 0, length = strlen(text); at < length;) {
		uint32_t character;
		at += text_decode(text + at, length - at, &character);
		if (is_terminal_control(character))
			return false;
	}
	return true;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);
	return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

static unsigned digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned)(c - '0');
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

bool text_take_number(const char **at, unsigned base, uint64_t *value)
{
	const char *end = *at;
	uint64_t total = 0;
	for (unsigned digit; (digit = digit_value(*end)) < base; end++)
		if (__builtin_mul_overflow(total, base, &total) ||
		    __builtin_add_overflow(total, digit, &total))
			return false;
	if (end == *at)
		return false;
	*at = end;
	*value = total;
	return true;
}

size_t text_fit(const char *text, size_t length, size_t room)
{
	if (length <= room)
		return length;
	while (room && (text[room] & 0xc0) == 0x80)
		room--;
	return room;
}
