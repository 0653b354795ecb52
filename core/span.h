/*
 * A borrowed range of text, which parsers consume from the front. It need not end in a NUL. A
 * `take` function that fails leaves the span unchanged.
 */
#ifndef JDIAG_CORE_SPAN_H
#define JDIAG_CORE_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *at;
	const char *end;
};

static inline struct span span_over(const void *text, size_t length)
{
	return (struct span){text, length ? (const char *)text + length : text};
}

static inline struct span span_of(const char *text)
{
	return span_over(text, strlen(text));
}

static inline size_t span_length(struct span span)
{
	return (size_t)(span.end - span.at);
}

static inline bool span_is_empty(struct span span)
{
	return span.at == span.end;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
	size_t length = strlen(prefix);
	return span_length(span) >= length && memcmp(span.at, prefix, length) == 0;
}

static inline bool span_equals(struct span span, const char *text)
{
	return span_length(span) == strlen(text) && span_starts_with(span, text);
}

static inline bool span_take(struct span *span, const char *prefix)
{
	bool found = span_starts_with(*span, prefix);
	if (found)
		span->at += strlen(prefix);
	return found;
}

/* Removes `suffix` from the back. */
bool span_take_last(struct span *span, const char *suffix);

/* Digits in base 10 or 16, with no sign or prefix. */
bool span_take_number(struct span *span, unsigned base, uint64_t *value);

/*
 * Takes the text before the first `delimiter` and skips the delimiter. If there is none, takes all.
 */
struct span span_take_until(struct span *span, char delimiter);

/* Without spaces, tabs and carriage returns at either end. */
struct span span_trimmed(struct span span);

/* Takes the next line, and returns it trimmed. */
struct span span_take_line(struct span *span);

/* The first or last occurrence of a character, or NULL. */
const char *span_find(struct span span, char character);
const char *span_find_last(struct span span, char character);

/* The first occurrence of `text`, which must not be empty, or NULL. */
const char *span_search(struct span span, const char *text);

bool span_is_one_of(struct span span, const char *const *texts, size_t count);
/* The same for a list of words that are separated by spaces. */
bool span_is_in_word_list(struct span span, const char *words);

/* Whether every character is an ASCII letter, a digit or one of `others`. */
bool span_is_alnum_or(struct span span, const char *others);

#endif
