/*
 * Keyed pseudonyms: PSEUDONYM_PREFIX and eight consonants. They have no digit to be taken for a
 * counter, no vowel to spell a word with, and nothing that a shell, a glob or a stack format gives
 * a meaning.
 */
#ifndef JDIAG_POLICY_PSEUDONYM_H
#define JDIAG_POLICY_PSEUDONYM_H

#include "core/buffer.h"
#include "core/span.h"

#define PSEUDONYM_KEY_BYTES 32

/* A key file holds any text of this length or more. jdiag's own begin with the mark. */
#define PSEUDONYM_KEY_MIN_TEXT 32
#define PSEUDONYM_KEY_MAX_TEXT 4096
#define PSEUDONYM_KEY_MARK "JDIAG-PSEUDONYM-KEY-"

struct pseudonym_key {
	uint8_t bytes[PSEUDONYM_KEY_BYTES];
};

/* Makes a random key. */
int pseudonym_key_create(struct pseudonym_key **key, struct error *err);

/* Wipes it. Accepts NULL. */
void pseudonym_key_destroy(struct pseudonym_key *key);

/* Makes it the key that this text stands for, however an editor saved it. */
int pseudonym_key_parse(struct pseudonym_key *key, const void *text, size_t length,
			struct error *err);

/* Appends the text of a new key file. */
int pseudonym_key_generate_text(struct buffer *out, struct error *err);

/* Appends the secret's pseudonym. A pseudonym is its own, and the empty text has none. */
void pseudonym_append(const struct pseudonym_key *key, struct span secret, struct buffer *out);

/* Steps over a pseudonym, if the text begins with one. */
bool pseudonym_take(struct span *text);

#endif
