/* The rules for text that software wrote about itself: fixed phrases, versions and modules. */
#include <ctype.h>

#include "redact/rules/rules.h"
#include "redact/rules/words.h"

#define PHRASE_PUNCTUATION " .()_-*+,=/"
#define VERSION_PUNCTUATION " .()_-+,~:/@#"
#define SOFTWARE_PUNCTUATION "._-+[]"

#define VERSION_MAX_DIGITS 8 /* a date */
#define SOFTWARE_MAX_DIGITS 4
#define LONG_NUMBER_DIGITS 3
#define TAG_MAX_LETTERS 2 /* as in "8u292", "b08" and "el9" */
#define WORD_MAX_TAGS 1

static bool is_listed(const struct redactor *redactor, struct span word, uint32_t lists)
{
	if (lists & WORD_TECHNICAL)
		return allowlist_find_word(redactor->allowlist, word) & lists;
	return vocabulary_find(redactor->allowlist->listed, word) & lists;
}

static void skip_punctuation(struct span *text)
{
	while (!span_is_empty(*text) && !is_word_character(*text->at))
		text->at++;
}

void rule_words(struct redactor *redactor, struct span text)
{
	bool known = span_is_alnum_or(text, PHRASE_PUNCTUATION);
	for (struct span rest = text; known && !span_is_empty(rest); skip_punctuation(&rest)) {
		struct span word = take_word(&rest);
		known = span_is_empty(word) || is_listed(redactor, word, WORD_KNOWN);
	}
	if (known)
		rule_keep(redactor, text);
	else
		rule_pseudonym(redactor, text);
}

/* A listed word, a number, or a mix of the two such as "deb12u1". */
static bool is_version_word(const struct redactor *redactor, struct span word, uint32_t lists,
			    size_t max_digits)
{
	if (is_listed(redactor, word, lists))
		return true;
	size_t tags = 0, digits = 0;
	while (!span_is_empty(word)) {
		struct span part = take_part(&word);
		if (isdigit((unsigned char)*part.at))
			digits += span_length(part);
		else if (span_length(part) <= TAG_MAX_LETTERS && span_is_alnum_or(part, ""))
			tags++;
		else if (!is_listed(redactor, part, lists))
			return false;
	}
	return digits && digits <= max_digits && tags <= WORD_MAX_TAGS;
}

void rule_version(struct redactor *redactor, struct span text)
{
	if (!span_is_alnum_or(text, VERSION_PUNCTUATION)) {
		rule_pseudonym(redactor, text);
		return;
	}
	while (!span_is_empty(text)) {
		const char *start = text.at;
		skip_punctuation(&text);
		bool was_hidden = pseudonym_take(&text);
		rule_keep(redactor, (struct span){start, text.at});
		if (was_hidden)
			continue;
		struct span word = take_word(&text);
		if (is_version_word(redactor, word, WORD_KNOWN | WORD_SOFTWARE | WORD_QUALIFIER,
				    VERSION_MAX_DIGITS))
			rule_keep(redactor, word);
		else
			rule_pseudonym(redactor, word);
	}
}

/* "jdk" and "jdk17" do, but a vendor's name alone may be a customer's. */
static bool names_software(const struct redactor *redactor, struct span word)
{
	const uint32_t lists = WORD_SOFTWARE | WORD_SITE;
	return is_listed(redactor, word, lists) || is_listed(redactor, take_part(&word), lists);
}

bool is_software_name(const struct redactor *redactor, struct span text)
{
	const uint32_t lists = WORD_SOFTWARE | WORD_QUALIFIER | WORD_EXTENSION | WORD_SITE;
	if (span_is_empty(text) || isdigit((unsigned char)*text.at) ||
	    !span_is_alnum_or(text, SOFTWARE_PUNCTUATION))
		return false;
	bool named = false;
	size_t long_numbers = 0; /* an update's number may be one; an address has more */
	for (skip_punctuation(&text); !span_is_empty(text); skip_punctuation(&text)) {
		struct span word = take_word(&text);
		if (!is_version_word(redactor, word, lists, SOFTWARE_MAX_DIGITS))
			return false;
		named |= names_software(redactor, word);
		long_numbers += span_length(final_digits(word)) >= LONG_NUMBER_DIGITS;
	}
	return named && long_numbers <= 1;
}

void rule_module(struct redactor *redactor, struct span text)
{
	const char *at = span_find(text, '@');
	struct span name = {text.at, at ? at : text.end}, version = {name.end, text.end};
	if ((span_starts_with(name, "java.") || span_starts_with(name, "jdk.")) &&
	    span_is_alnum_or(name, "."))
		rule_keep(redactor, name);
	else
		rule_name(redactor, name);
	if (keep_prefix(redactor, &version, "@"))
		rule_version(redactor, version);
}
