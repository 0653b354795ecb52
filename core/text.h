/*
 * Text from a JVM or a file: converts it to valid UTF-8, and escapes it for a terminal. The Unicode
 * conversions are libunistring's. Only Java's modified UTF-8 is added here.
 */
#ifndef JDIAG_CORE_TEXT_H
#define JDIAG_CORE_TEXT_H

#include "core/buffer.h"

#define TEXT_REPLACEMENT 0xfffd /* Unicode's replacement character */

/*
 * Decodes one character of UTF-8 or of Java's modified UTF-8, and returns its size in bytes.
 * `length` must not be 0. A malformed byte, an unpaired surrogate or a NUL gives TEXT_REPLACEMENT.
 */
size_t text_decode(const char *text, size_t length, uint32_t *character);

/* Appends a code point as UTF-8. A surrogate becomes TEXT_REPLACEMENT. */
void text_append_character(struct buffer *out, uint32_t character);

/*
 * Appends one character of UTF-16 as UTF-8. `next_unit` is 0 at the end of the text. Returns the
 * number of units used: 2 for a surrogate pair, and otherwise 1.
 */
size_t text_append_utf16(struct buffer *out, uint16_t unit, uint16_t next_unit);

/* Appends the text as valid UTF-8 with no NUL. */
void text_append_valid(struct buffer *out, const char *text, size_t length);

/* Appends the text with control characters and direction overrides written as \n or \u001b. */
void text_append_printable(struct buffer *out, const char *text);

/* Whether the text has no control characters and no direction overrides. */
bool text_is_printable(const char *text);

/* The length of the longest prefix that fits in `max_bytes` and does not split a character. */
size_t text_fit(const char *text, size_t length, size_t max_bytes);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether the text is NULL, empty or only white space. */
bool text_is_blank(const char *text);

/*
 * Reads the digits at *at (base 10 or 16; no sign, prefix or space) and advances past them.
 * Fails, leaving *at unchanged, if there are no digits or the number does not fit in 64 bits.
 */
bool text_take_number(const char **at, unsigned base, uint64_t *value);

#endif
