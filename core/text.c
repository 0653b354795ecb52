#include "core/text.h"

#include <string.h>
#include <unistr.h>

#define UTF8_MAX_BYTES 4
#define SURROGATE_BYTES ((size_t)3)

/*
 * Java's modified UTF-8 writes a character above U+FFFF as its two UTF-16 surrogates, in three
 * bytes each. That is not UTF-8, so libunistring rejects it. Returns the surrogate, or 0.
 */
static uint16_t surrogate_at(const uint8_t *bytes, size_t length)
{
	if (length < SURROGATE_BYTES || bytes[0] != 0xed || (bytes[1] & 0xe0) != 0xa0 ||
	    (bytes[2] & 0xc0) != 0x80)
		return 0;
	return (uint16_t)(0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f));
}

size_t text_decode(const char *text, size_t length, uint32_t *character)
{
	const uint8_t *bytes = (const uint8_t *)text;
	int count = u8_mbtoucr(character, bytes, length);
	if (count > 0 && *character)
		return (size_t)count;

	uint16_t first = surrogate_at(bytes, length);
	if (first) {
		uint16_t pair[] = {first,
				   surrogate_at(bytes + SURROGATE_BYTES, length - SURROGATE_BYTES)};
		return SURROGATE_BYTES * (size_t)u16_mbtouc(character, pair, COUNT_OF(pair));
	}
	*character = TEXT_REPLACEMENT;
	bool is_modified_nul = length > 1 && bytes[0] == 0xc0 && bytes[1] == 0x80;
	return is_modified_nul ? 2 : 1;
}

void text_append_character(struct buffer *out, uint32_t character)
{
	uint8_t bytes[UTF8_MAX_BYTES];
	int count = u8_uctomb(bytes, character, sizeof bytes);
	if (count < 0)
		count = u8_uctomb(bytes, TEXT_REPLACEMENT, sizeof bytes);
	buffer_append(out, bytes, (size_t)count);
}

size_t text_append_utf16(struct buffer *out, uint16_t unit, uint16_t next_unit)
{
	ucs4_t character;
	int count = u16_mbtouc(&character, (const uint16_t[]){unit, next_unit}, 2);
	text_append_character(out, character);
	return (size_t)count;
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

size_t text_fit(const char *text, size_t length, size_t max_bytes)
{
	if (length <= max_bytes)
		return length;
	while (max_bytes && (text[max_bytes] & 0xc0) == 0x80)
		max_bytes--;
	return max_bytes;
}

bool text_is_blank(const char *text)
{
	return !text || !text[strspn(text, " \t\r\n")];
}
