/*
 * The policy's word lists, as one case-insensitive table. Each word has a bit for each list that it
 * is on.
 */
#ifndef JDIAG_POLICY_VOCABULARY_H
#define JDIAG_POLICY_VOCABULARY_H

#include "core/span.h"
#include "core/table.h"

#define WORD_MAX_BYTES 32
#define VOCABULARY_MAX_WORDS (1U << 20)

/* docs/policies.md says what each of the policy's lists means. */
enum word_list {
	WORD_TECHNICAL = 1 << 0,
	WORD_COUNTED = 1 << 1,
	WORD_FINAL = 1 << 2,
	WORD_HASHED = 1 << 3,
	WORD_IDENTIFIED = 1 << 4,
	WORD_LITERAL = 1 << 5,
	WORD_FOLDER = 1 << 6,
	WORD_SOFTWARE = 1 << 7,
	WORD_QUALIFIER = 1 << 8,
	WORD_EXTENSION = 1 << 9,
	WORD_SITE = 1 << 10, /* the policy's keep_words */
	WORD_OPEN_PACKAGE = 1 << 11,
	WORD_CLOSED_PACKAGE = 1 << 12,
	WORD_SITE_PACKAGE = 1 << 13, /* the policy's keep_packages */
	WORD_OWNER = 1 << 14,
	/* The gate adds these two for each capture. */
	WORD_FROM_CODE = 1 << 15, /* part of a class or method name */
	WORD_PREFIX = 1 << 16,	  /* the start of a known word, in a name that was cut short */

	WORD_KNOWN = WORD_TECHNICAL | WORD_COUNTED | WORD_FINAL | WORD_HASHED | WORD_IDENTIFIED |
		     WORD_OWNER | WORD_SITE,
};

struct word {
	char text[WORD_MAX_BYTES]; /* lower case, padded with NULs; not terminated when full */
	uint32_t lists;		   /* enum word_list */
};

struct vocabulary {
	struct table words; /* struct word */
};

void vocabulary_init(struct vocabulary *vocabulary);
void vocabulary_deinit(struct vocabulary *vocabulary);

/* Puts a word on more lists. Fails if it is empty, too long or does not fit. */
bool vocabulary_add(struct vocabulary *vocabulary, struct span word, uint32_t lists);

/* Takes every word off these lists. */
void vocabulary_clear(struct vocabulary *vocabulary, uint32_t lists);

/* The lists that the word is on; 0 if none. */
uint32_t vocabulary_find(const struct vocabulary *vocabulary, struct span word);

/* The lists of the stems that "queries", "flusher" or "caching" may be made from. */
uint32_t vocabulary_find_stem(const struct vocabulary *vocabulary, struct span word);

struct span word_text(const struct word *word);

#endif
