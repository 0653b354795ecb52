#include "artifact/age/recipient.h"

#include <string.h>

#include "artifact/age/ssh.h"
#include "core/text.h"

#define WRAPPED_BYTES (AGE_FILE_KEY_BYTES + AGE_TAG_BYTES)
#define X25519_INFO "age-encryption.org/v1/X25519"
#define SSH_INFO "age-encryption.org/v1/ssh-ed25519"
#define SSH_TAG_BYTES 4

/* Each wrapping key is used once. */
static const uint8_t zero_nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];

/* False if `point` is of low order. */
static bool derive_wrapping_key(const uint8_t *scalar, const uint8_t *point, const uint8_t *share,
				const struct age_recipient *recipient, struct age_secret *key)
{
	AUTO_AGE_SECRET struct age_secret shared;
	if (crypto_scalarmult(shared.bytes, scalar, point) < 0)
		return false;
	if (recipient->is_ssh) {
		/* This ties the secret to the whole SSH key. */
		uint8_t wire[SSH_WIRE_BYTES];
		struct age_secret tweak;
		AUTO_AGE_SECRET struct age_secret plain = shared;
		ssh_write_wire(recipient, wire);
		age_derive(wire, 0, wire, sizeof wire, SSH_INFO, &tweak);
		if (crypto_scalarmult(shared.bytes, tweak.bytes, plain.bytes) < 0)
			return false;
	}
	uint8_t salt[2 * AGE_KEY_BYTES];
	memcpy(salt, share, AGE_KEY_BYTES);
	memcpy(salt + AGE_KEY_BYTES, recipient->key, AGE_KEY_BYTES);
	age_derive(shared.bytes, sizeof shared.bytes, salt, sizeof salt,
		   recipient->is_ssh ? SSH_INFO : X25519_INFO, key);
	return true;
}

/* The arguments before the ephemeral share. For an SSH key they include a tag of the key. */
static void append_stanza_prefix(const struct age_recipient *recipient, struct buffer *out)
{
	buffer_append_text(out, recipient->is_ssh ? SSH_KEY_TYPE " " : AGE_X25519_STANZA);
	if (!recipient->is_ssh)
		return;
	uint8_t wire[SSH_WIRE_BYTES], hash[crypto_hash_sha256_BYTES];
	ssh_write_wire(recipient, wire);
	crypto_hash_sha256(hash, wire, sizeof wire);
	age_append_base64(out, hash, SSH_TAG_BYTES);
}

int age_recipient_wrap(const struct age_recipient *recipient, const struct age_secret *file_key,
		       struct buffer *header, struct error *err)
{
	AUTO_AGE_SECRET struct age_secret ephemeral;
	AUTO_AGE_SECRET struct age_secret key;
	uint8_t share[AGE_KEY_BYTES], wrapped[WRAPPED_BYTES];
	randombytes_buf(ephemeral.bytes, sizeof ephemeral.bytes);
	crypto_scalarmult_base(share, ephemeral.bytes);
	if (!derive_wrapping_key(ephemeral.bytes, recipient->key, share, recipient, &key))
		return error_set(err, ERROR_KEY, NULL,
				 "a recipient's key is not valid: anyone could decrypt with it");
	crypto_aead_chacha20poly1305_ietf_encrypt(wrapped, NULL, file_key->bytes,
						  AGE_FILE_KEY_BYTES, NULL, 0, NULL, zero_nonce,
						  key.bytes);

	AUTO_BUFFER struct buffer arguments = {0};
	append_stanza_prefix(recipient, &arguments);
	buffer_append_byte(&arguments, ' ');
	age_append_base64(&arguments, share, sizeof share);
	age_header_append_stanza(header, buffer_text(&arguments), wrapped, sizeof wrapped);
	return buffer_check(&arguments, err);
}

static int unwrap_stanza(const struct age_stanza *stanza, const struct age_identity *identity,
			 struct age_secret *file_key, struct error *err)
{
	AUTO_BUFFER struct buffer prefix = {0};
	append_stanza_prefix(&identity->recipient, &prefix);
	if (buffer_check(&prefix, err) < 0)
		return -1;
	if (!text_starts_with(stanza->arguments, buffer_text(&prefix)))
		return 0;
	const char *text = stanza->arguments + prefix.length;
	uint8_t share[AGE_KEY_BYTES];
	AUTO_AGE_SECRET struct age_secret key;
	if (*text++ != ' ' || stanza->body_bytes != WRAPPED_BYTES ||
	    age_decode_base64(text, strlen(text), share, sizeof share) != AGE_KEY_BYTES ||
	    !derive_wrapping_key(identity->secret, share, share, &identity->recipient, &key))
		return age_error_altered(err, "a recipient's stanza is not well-formed");
	return crypto_aead_chacha20poly1305_ietf_decrypt(file_key->bytes, NULL, NULL, stanza->body,
							 WRAPPED_BYTES, NULL, 0, zero_nonce,
							 key.bytes) == 0;
}

int age_recipient_unwrap(const struct age_header *header, const struct age_keyring *keys,
			 struct age_secret *file_key, struct error *err)
{
	int found = 0;
	for (uint32_t i = 0; !found && i < header->stanzas.count; i++) {
		const struct age_stanza *stanza = table_row(&header->stanzas, i);
		if (!age_stanza_is(stanza, AGE_X25519_STANZA) &&
		    !age_stanza_is(stanza, SSH_KEY_TYPE))
			continue;
		for (size_t k = 0; !found && k < keys->identity_count; k++)
			found = unwrap_stanza(stanza, &keys->identities[k], file_key, err);
	}
	return found;
}
