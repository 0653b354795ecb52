#include "core/span.h"

#include <ctype.h>

#include "core/text.h"

bool span_take_last(struct span *span, const char *suffix)
{
	size_t length = strlen(suffix);
	bool found =
		span_length(*span) >= length && memcmp(span->end - length, suffix, length) == 0;
	if (found)
		span->end -= length;
	return found;
}

bool span_take_number(struct span *span, unsigned base, uint64_t *value)
{
	char digits[32] = {0}; /* more than 64 bits can have, leading zeros aside */
	size_t length = span_length(*span);
	if (length)
		memcpy(digits, span->at, length < sizeof digits ? length : sizeof digits - 1);
	const char *end = digits;
	if (!text_take_number(&end, base, value))
		return false;
	span->at += end - digits;
	return true;
}

struct span span_take_until(struct span *span, char delimiter)
{
	const char *found = span_find(*span, delimiter);
	struct span taken = {span->at, found ? found : span->end};
	span->at = found ? found + 1 : span->end;
	return taken;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

struct span span_trimmed(struct span span)
{
	while (span.at < span.end && is_blank(*span.at))
		span.at++;
	while (span.at < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

struct span span_take_line(struct span *span)
{
	return span_trimmed(span_take_until(span, '\n'));
}

const char *span_find(struct span span, char character)
{
	return span_is_empty(span) ? NULL : memchr(span.at, character, span_length(span));
}

const char *span_find_last(struct span span, char character)
{
	return span_is_empty(span) ? NULL : memrchr(span.at, character, span_length(span));
}

const char *span_search(struct span span, const char *text)
{
	return span_is_empty(span) ? NULL : memmem(span.at, span_length(span), text, strlen(text));
}

bool span_is_one_of(struct span span, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (span_equals(span, texts[i]))
			return true;
	return false;
}

bool span_is_in_word_list(struct span span, const char *words)
{
	for (struct span rest = span_of(words); !span_is_empty(rest);) {
		struct span word = span_take_until(&rest, ' ');
		if (span_length(word) == span_length(span) &&
		    memcmp(word.at, span.at, span_length(span)) == 0)
			return true;
	}
	return false;
}

bool span_is_alnum_or(struct span span, const char *others)
{
	for (const char *at = span.at; at < span.end; at++)
		if (!isalnum((unsigned char)*at) && !(*at && strchr(others, *at)))
			return false;
	return true;
}
