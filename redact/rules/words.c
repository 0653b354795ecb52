#include "redact/rules/words.h"

#include <ctype.h>

bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || !isascii(c);
}

struct span take_word(struct span *text)
{
	struct span word = {text->at, text->at};
	while (word.end < text->end && is_word_character(*word.end))
		word.end++;
	text->at = word.end;
	return word;
}

static bool is_small_letter(char c)
{
	return !isupper((unsigned char)c) && !isdigit((unsigned char)c);
}

struct span take_part(struct span *word)
{
	const char *start = word->at, *at = start;
	if (isdigit((unsigned char)*at)) {
		while (at < word->end && isdigit((unsigned char)*at))
			at++;
	} else {
		while (at < word->end && isupper((unsigned char)*at))
			at++;
		if (at - start > 1 && at < word->end && is_small_letter(*at))
			at--; /* the last capital begins the next part */
		while (at < word->end && is_small_letter(*at))
			at++;
	}
	word->at = at;
	return (struct span){start, at};
}

struct span final_digits(struct span text)
{
	struct span digits = {text.end, text.end};
	while (digits.at > text.at && isdigit((unsigned char)digits.at[-1]))
		digits.at--;
	return digits;
}

bool is_primitive(struct span type)
{
	return span_is_in_word_list(type, "boolean byte char double float int long short void");
}

bool is_descriptor(struct span text)
{
	return span_starts_with(text, "(") || span_starts_with(text, "[");
}

struct span take_described_class(struct span *descriptor)
{
	span_take_until(descriptor, 'L');
	return span_take_until(descriptor, ';');
}
