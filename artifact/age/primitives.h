/*
 * The cryptographic helpers and errors that all parts of age v1 (https://age-encryption.org/v1)
 * use. They are built on libsodium.
 */
#ifndef JDIAG_ARTIFACT_AGE_PRIMITIVES_H
#define JDIAG_ARTIFACT_AGE_PRIMITIVES_H

#include <sodium.h>

#include "core/buffer.h"

#define AGE_FILE_KEY_BYTES 16
#define AGE_TAG_BYTES crypto_aead_chacha20poly1305_ietf_ABYTES

#define AGE_NEXT_COPY "copy it again, and compare its SHA-256 with the one printed when it was made"

#define AGE_NEXT_STOCK "decrypt the file with age: age -d -i KEY FILE | jdiag report -"

#define AUTO_AGE_SECRET __attribute__((cleanup(age_secret_wipe)))

/* A key of any kind. A file key uses the first AGE_FILE_KEY_BYTES. */
struct age_secret {
	uint8_t bytes[32];
};

void age_secret_wipe(struct age_secret *secret);

/* Sets libsodium up. May be called any number of times. */
int age_init(struct error *err);

/* HKDF-SHA-256 (RFC 5869) for one block of output; libsodium has its own only from 1.0.19. */
void age_derive(const uint8_t *input, size_t input_bytes, const uint8_t *salt, size_t salt_bytes,
		const char *info, struct age_secret *key);

/* Unpadded base64. Decoding returns the number of bytes, or -1 unless the text is canonical. */
void age_append_base64(struct buffer *out, const uint8_t *bytes, size_t count);
ssize_t age_decode_base64(const char *text, size_t length, uint8_t *bytes, size_t capacity);

/* Errors for an altered file and for a file that is cut off. Both return -1. */
int age_error_altered(struct error *err, const char *detail);
int age_error_truncated(struct error *err, const char *detail);

#endif
