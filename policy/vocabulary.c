#include "policy/vocabulary.h"

#include <ctype.h>

#include "core/cleanup.h"

/* A short stem with an ending is too often a surname: Porter, Manning, Hooker. */
#define PLURAL_MIN_STEM 3
#define DERIVED_MIN_STEM 5

static const struct ending {
	const char *text;
	const char *restored; /* the letter that the ending replaced */
	size_t min_stem;
} endings[] = {
	{"s", "", PLURAL_MIN_STEM},	{"es", "", DERIVED_MIN_STEM},
	{"ies", "y", DERIVED_MIN_STEM}, {"er", "", DERIVED_MIN_STEM},
	{"er", "e", DERIVED_MIN_STEM},	{"ers", "", DERIVED_MIN_STEM},
	{"ers", "e", DERIVED_MIN_STEM}, {"or", "", DERIVED_MIN_STEM},
	{"or", "e", DERIVED_MIN_STEM},	{"ing", "", DERIVED_MIN_STEM},
	{"ing", "e", DERIVED_MIN_STEM}, {"ed", "", DERIVED_MIN_STEM},
	{"ed", "e", DERIVED_MIN_STEM},
};

void vocabulary_init(struct vocabulary *vocabulary)
{
	vocabulary->words = table_of(sizeof(struct word), WORD_MAX_BYTES, VOCABULARY_MAX_WORDS);
}

void vocabulary_deinit(struct vocabulary *vocabulary)
{
	table_deinit(&vocabulary->words);
}

struct span word_text(const struct word *word)
{
	return span_over(word->text, strnlen(word->text, WORD_MAX_BYTES));
}

static bool make_key(struct span text, struct word *key)
{
	size_t length = span_length(text);
	if (!length || length > WORD_MAX_BYTES)
		return false;
	*key = (struct word){0};
	for (size_t i = 0; i < length; i++)
		key->text[i] = (char)tolower((unsigned char)text.at[i]);
	return true;
}

static uint32_t lists_of(const struct vocabulary *vocabulary, const struct word *key)
{
	const struct word *word =
		table_row(&vocabulary->words, table_find(&vocabulary->words, key));
	return word ? word->lists : 0;
}

bool vocabulary_add(struct vocabulary *vocabulary, struct span word, uint32_t lists)
{
	struct word key;
	if (!make_key(word, &key))
		return false;
	struct word *row = table_row(&vocabulary->words, table_intern(&vocabulary->words, &key));
	if (row)
		row->lists |= lists;
	return row;
}

void vocabulary_clear(struct vocabulary *vocabulary, uint32_t lists)
{
	struct word *words = vocabulary->words.rows;
	for (uint32_t i = 0; i < vocabulary->words.count; i++)
		words[i].lists &= ~lists;
}

uint32_t vocabulary_find(const struct vocabulary *vocabulary, struct span word)
{
	struct word key;
	return make_key(word, &key) ? lists_of(vocabulary, &key) : 0;
}

uint32_t vocabulary_find_stem(const struct vocabulary *vocabulary, struct span word)
{
	struct word whole;
	if (!make_key(word, &whole))
		return 0;
	uint32_t lists = 0;
	for (const struct ending *ending = endings; ending < endings + COUNT_OF(endings);
	     ending++) {
		struct span stem = word_text(&whole);
		size_t restored = strlen(ending->restored);
		if (!span_take_last(&stem, ending->text) ||
		    span_length(stem) + restored < ending->min_stem)
			continue;
		struct word key = {0};
		memcpy(key.text, stem.at, span_length(stem));
		memcpy(key.text + span_length(stem), ending->restored, restored);
		lists |= lists_of(vocabulary, &key);
	}
	return lists;
}
