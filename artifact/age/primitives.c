#include "artifact/age/primitives.h"

#include <string.h>

#define BASE64 sodium_base64_VARIANT_ORIGINAL_NO_PADDING

void age_secret_wipe(struct age_secret *secret)
{
	sodium_memzero(secret, sizeof *secret);
}

int age_init(struct error *err)
{
	if (sodium_init() < 0)
		return error_set(err, ERROR_SYSTEM, NULL, "cannot set up libsodium");
	return 0;
}

void age_derive(const uint8_t *input, size_t input_bytes, const uint8_t *salt, size_t salt_bytes,
		const char *info, struct age_secret *key)
{
	crypto_auth_hmacsha256_state state;
	AUTO_AGE_SECRET struct age_secret extracted;
	crypto_auth_hmacsha256_init(&state, salt, salt_bytes);
	crypto_auth_hmacsha256_update(&state, input, input_bytes);
	crypto_auth_hmacsha256_final(&state, extracted.bytes);

	const uint8_t block_number = 1;
	crypto_auth_hmacsha256_init(&state, extracted.bytes, sizeof extracted.bytes);
	crypto_auth_hmacsha256_update(&state, (const uint8_t *)info, strlen(info));
	crypto_auth_hmacsha256_update(&state, &block_number, 1);
	crypto_auth_hmacsha256_final(&state, key->bytes);
	sodium_memzero(&state, sizeof state);
}

void age_append_base64(struct buffer *out, const uint8_t *bytes, size_t count)
{
	/* libsodium's last byte is a NUL, and every buffer already has space for one. */
	size_t capacity = sodium_base64_encoded_len(count, BASE64);
	char *text = (char *)buffer_extend(out, capacity - 1);
	if (text)
		sodium_bin2base64(text, capacity, bytes, count, BASE64);
}

ssize_t age_decode_base64(const char *text, size_t length, uint8_t *bytes, size_t capacity)
{
	/* libsodium 1.0.18 decodes any non-ASCII byte as "/". */
	for (size_t i = 0; i < length; i++)
		if (text[i] & 0x80)
			return -1;
	size_t count;
	if (sodium_base642bin(bytes, capacity, text, length, NULL, &count, NULL, BASE64) < 0)
		return -1;
	return (ssize_t)count;
}

int age_error_altered(struct error *err, const char *detail)
{
	return error_set(err, ERROR_MALFORMED, AGE_NEXT_COPY,
			 "the file was altered or damaged after it was encrypted: %s", detail);
}

int age_error_truncated(struct error *err, const char *detail)
{
	return error_set(err, ERROR_TRUNCATED, AGE_NEXT_COPY, "the file is cut off (truncated): %s",
			 detail);
}
