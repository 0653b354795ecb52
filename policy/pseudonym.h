/*
 * Pseudonyms from a keyed hash: PSEUDONYM_PREFIX and eight consonants. They have no digits, which
 * could be mistaken for a counter, and no vowels, which could spell a word. No character in them is
 * special to a shell, a glob or a stack format.
 */
#ifndef JDIAG_POLICY_PSEUDONYM_H
#define JDIAG_POLICY_PSEUDONYM_H

#include "core/buffer.h"
#include "core/span.h"

#define PSEUDONYM_KEY_BYTES 32

/* A key file holds any text of at least this length. Generated keys start with the mark below. */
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

/* Derives the key from a key file. Its encoding and surrounding white space do not matter. */
int pseudonym_key_parse(struct pseudonym_key *key, const void *text, size_t length,
			struct error *err);

/* Appends the text of a new key file. */
int pseudonym_key_generate_text(struct buffer *out, struct error *err);

/* Appends the secret's pseudonym. A pseudonym, or empty text, is appended unchanged. */
void pseudonym_append(const struct pseudonym_key *key, struct span secret, struct buffer *out);

/* Steps over a pseudonym, if the text begins with one. */
bool pseudonym_take(struct span *text);

#endif
