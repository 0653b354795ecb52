/*
 * Public keys to encrypt to (age's "recipients": "age1..." or "ssh-ed25519 ...") and secret keys to
 * decrypt with (age's "identities": "AGE-SECRET-KEY-1..." or an OpenSSH key file). No error message
 * quotes a key, because text that was given as a public key may be a secret one.
 */
#ifndef JDIAG_ARTIFACT_AGE_KEYRING_H
#define JDIAG_ARTIFACT_AGE_KEYRING_H

#include "core/buffer.h"

#define AGE_KEY_BYTES 32
#define AGE_KEY_TEXT_BYTES 88
#define AGE_MAX_KEYS 256 /* of each kind */
#define AGE_KEY_FILE_MAX_BYTES ((size_t)256 * 1024)

#define AUTO_AGE_KEYRING __attribute__((cleanup(age_keyring_deinit)))

struct age_recipient {
	uint8_t key[AGE_KEY_BYTES]; /* for X25519 */
	bool is_ssh;
	uint8_t ssh_key[AGE_KEY_BYTES]; /* the same point, for Ed25519; else zeros */
};

struct age_identity {
	uint8_t secret[AGE_KEY_BYTES];
	struct age_recipient recipient;
};

/* A zeroed keyring is empty and ready. It never reallocates, so it leaves no stray copies. */
struct age_keyring {
	struct age_recipient recipients[AGE_MAX_KEYS];
	struct age_identity identities[AGE_MAX_KEYS];
	size_t recipient_count;
	size_t identity_count;
};

/* Wipes the keys. */
void age_keyring_deinit(struct age_keyring *keys);

bool age_keyring_has_recipient(const struct age_keyring *keys,
			       const struct age_recipient *recipient);

/* A recipient that is there already is not added again. */
int age_keyring_add_recipient(struct age_keyring *keys, const struct age_recipient *recipient,
			      struct error *err);

/* Adds a new random identity. */
int age_keyring_generate(struct age_keyring *keys, struct error *err);

/*
 * These add the keys in a key file: one per line, with empty lines and # comments allowed between
 * them. There must be at least one key. Recipients may also be separated by commas or spaces, and
 * an SSH key may be followed by its comment.
 */
int age_keyring_parse_recipients(struct age_keyring *keys, const char *text, size_t length,
				 struct error *err);
int age_keyring_parse_identities(struct age_keyring *keys, const char *text, size_t length,
				 struct error *err);

/* Whether the text holds what may be a secret key, and so must never be shown. */
bool age_text_is_secret(const char *text);

/* Both return `text`. */
char *age_recipient_format(const struct age_recipient *recipient, char text[AGE_KEY_TEXT_BYTES]);
char *age_identity_format(const struct age_identity *identity, char text[AGE_KEY_TEXT_BYTES]);

#endif
