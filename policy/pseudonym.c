#include "policy/pseudonym.h"

#include <ctype.h>
#include <sodium.h>

#include "core/cursor.h"
#include "core/encoding.h"
#include "core/model/strings.h"
#include "core/secret.h"

static const char letters[] = "bcdfghjklmnpqrstvwxz";

int pseudonym_key_create(struct pseudonym_key **key, struct error *err)
{
	if (sodium_init() < 0)
		return error_set(err, ERROR_SYSTEM,
				 "check that getrandom or /dev/urandom is allowed",
				 "cannot make a key for pseudonyms");
	*key = malloc(sizeof **key);
	if (!*key)
		return error_no_memory(err);
	randombytes_buf((*key)->bytes, PSEUDONYM_KEY_BYTES);
	return 0;
}

void pseudonym_key_destroy(struct pseudonym_key *key)
{
	if (key)
		sodium_memzero(key, sizeof *key);
	free(key);
}

int pseudonym_key_parse(struct pseudonym_key *key, const void *text, size_t length,
			struct error *err)
{
	AUTO_BUFFER struct buffer copy = secret_buffer();
	encoding_append_utf8(&copy, text, length);
	if (buffer_check(&copy, err) < 0)
		return -1;
	struct span secret = span_over(buffer_text(&copy), copy.length);
	while (!span_is_empty(secret) && isspace((unsigned char)*secret.at))
		secret.at++;
	while (!span_is_empty(secret) && isspace((unsigned char)secret.end[-1]))
		secret.end--;
	if (span_length(secret) < PSEUDONYM_KEY_MIN_TEXT)
		return error_set(err, ERROR_KEY, "make one with: jdiag keygen --pseudonyms -o FILE",
				 "a pseudonym key needs at least %d characters",
				 PSEUDONYM_KEY_MIN_TEXT);
	crypto_generichash(key->bytes, sizeof key->bytes, (const uint8_t *)secret.at,
			   span_length(secret), NULL, 0);
	return 0;
}

int pseudonym_key_generate_text(struct buffer *out, struct error *err)
{
	struct pseudonym_key *key = NULL;
	if (pseudonym_key_create(&key, err) < 0 || !key)
		return -1;
	char digits[2 * PSEUDONYM_KEY_BYTES + 1];
	buffer_printf(out, PSEUDONYM_KEY_MARK "%s\n",
		      sodium_bin2hex(digits, sizeof digits, key->bytes, sizeof key->bytes));
	sodium_memzero(digits, sizeof digits);
	pseudonym_key_destroy(key);
	return buffer_check(out, err);
}

bool pseudonym_take(struct span *text)
{
	struct span rest = *text;
	if (!span_take(&rest, PSEUDONYM_PREFIX) || span_length(rest) < PSEUDONYM_LETTERS)
		return false;
	for (int i = 0; i < PSEUDONYM_LETTERS; i++)
		if (!span_find(span_of(letters), *rest.at++))
			return false;
	if (!span_is_empty(rest) &&
	    (islower((unsigned char)*rest.at) || isdigit((unsigned char)*rest.at)))
		return false;
	*text = rest;
	return true;
}

void pseudonym_append(const struct pseudonym_key *key, struct span secret, struct buffer *out)
{
	struct span rest = secret;
	pseudonym_take(&rest);
	if (span_is_empty(rest)) {
		buffer_append(out, secret.at, span_length(secret));
		return;
	}

	uint8_t hash[crypto_generichash_BYTES_MIN];
	crypto_generichash(hash, sizeof hash, (const uint8_t *)secret.at, span_length(secret),
			   key->bytes, sizeof key->bytes);
	struct cursor cursor = cursor_over(hash, sizeof hash);
	uint64_t number = cursor_le(&cursor, sizeof number);
	buffer_append_text(out, PSEUDONYM_PREFIX);
	for (int i = 0; i < PSEUDONYM_LETTERS; i++, number /= sizeof letters - 1)
		buffer_append_byte(out, (uint8_t)letters[number % (sizeof letters - 1)]);
}
