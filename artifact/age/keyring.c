#include "artifact/age/keyring.h"

#include <ctype.h>
#include <sodium.h>
#include <string.h>

#include "artifact/age/bech32.h"
#include "artifact/age/primitives.h"
#include "artifact/age/ssh.h"
#include "core/encoding.h"
#include "core/secret.h"
#include "core/text.h"

#define RECIPIENT_PREFIX "age"
#define IDENTITY_PREFIX "age-secret-key-"
#define SEPARATORS " \t,"

#define NEXT_RECIPIENT "give an ssh-ed25519 key, or the age1... key that 'jdiag keygen' prints"

/* `rest` is for strtok_r, and has the words after this one. */
typedef int key_parser(struct age_keyring *keys, const char *word, char **rest, struct error *err);

void age_keyring_deinit(struct age_keyring *keys)
{
	sodium_memzero(keys, sizeof *keys);
}

static int too_many_keys(struct error *err)
{
	return error_set(err, ERROR_LIMIT, "give fewer keys", "more than %d keys", AGE_MAX_KEYS);
}

bool age_keyring_has_recipient(const struct age_keyring *keys,
			       const struct age_recipient *recipient)
{
	for (size_t i = 0; i < keys->recipient_count; i++)
		if (memcmp(&keys->recipients[i], recipient, sizeof *recipient) == 0)
			return true;
	return false;
}

int age_keyring_add_recipient(struct age_keyring *keys, const struct age_recipient *recipient,
			      struct error *err)
{
	if (age_keyring_has_recipient(keys, recipient))
		return 0;
	if (keys->recipient_count == AGE_MAX_KEYS)
		return too_many_keys(err);
	keys->recipients[keys->recipient_count++] = *recipient;
	return 0;
}

static int add_identity(struct age_keyring *keys, const uint8_t secret[AGE_KEY_BYTES],
			struct error *err)
{
	if (keys->identity_count == AGE_MAX_KEYS)
		return too_many_keys(err);
	struct age_identity *identity = &keys->identities[keys->identity_count++];
	memcpy(identity->secret, secret, AGE_KEY_BYTES);
	crypto_scalarmult_base(identity->recipient.key, secret);
	return 0;
}

int age_keyring_generate(struct age_keyring *keys, struct error *err)
{
	if (age_init(err) < 0)
		return -1;
	AUTO_AGE_SECRET struct age_secret secret;
	randombytes_buf(secret.bytes, sizeof secret.bytes);
	return add_identity(keys, secret.bytes, err);
}

bool age_text_is_secret(const char *text)
{
	return strcasestr(text, IDENTITY_PREFIX "1") || strcasestr(text, "AGE-PLUGIN-") ||
	       strcasestr(text, IDENTITY_PREFIX "PQ-1") || strstr(text, "PRIVATE KEY");
}

/* Returns a static string, which is safe to print, or NULL if the word is not an SSH key type. */
static const char *ssh_type_of(const char *word)
{
	static const char *const types[] = {"ssh-ed25519-cert", SSH_KEY_TYPE, "ssh-rsa",
					    "ssh-dss",		"ecdsa-sha2", "sk-ssh-ed25519",
					    "sk-ecdsa-sha2"};
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (text_starts_with(word, types[i]))
			return types[i];
	return NULL;
}

static bool is_public_key(const char *word)
{
	return text_starts_with(word, RECIPIENT_PREFIX "1") || ssh_type_of(word);
}

static const char *why_not_a_recipient(const char *word)
{
	if (age_text_is_secret(word) || text_starts_with(word, "-----BEGIN"))
		return "this is a secret key, where a public one is needed";
	if (!text_starts_with(word, RECIPIENT_PREFIX "1"))
		return "not an age or SSH public key";
	/*
	 * A plugin's key is "age1", the plugin's name and another "1". A mistyped X25519 key can
	 * also contain a "1", but it has the normal length.
	 */
	char sample[AGE_KEY_TEXT_BYTES];
	age_recipient_format(&(struct age_recipient){0}, sample);
	if (strchr(word + strlen(RECIPIENT_PREFIX "1"), '1') && strlen(word) != strlen(sample))
		return "this is a plugin's key, and jdiag encrypts only to X25519 and ssh-ed25519 "
		       "keys";
	return "the public key is mistyped or cut short: its checksum does not match";
}

static int parse_ssh_recipient(struct age_keyring *keys, const char *type, char **rest,
			       struct error *err)
{
	if (strcmp(type, SSH_KEY_TYPE) != 0)
		return error_set(err, ERROR_KEY, NEXT_RECIPIENT,
				 "this is an SSH key of the type %s, and jdiag encrypts only "
				 "to " SSH_KEY_TYPE,
				 ssh_type_of(type));
	struct age_recipient recipient;
	const char *text = strtok_r(NULL, SEPARATORS, rest);
	if (!text || !ssh_parse_public(text, &recipient))
		return error_set(err, ERROR_KEY, "give the whole line of the .pub file, in quotes",
				 "the SSH public key is mistyped or cut short");

	/* Skips the key's comment, which ends at the next key. */
	while (*rest && *(*rest += strspn(*rest, SEPARATORS)) && !is_public_key(*rest))
		*rest += strcspn(*rest, SEPARATORS);
	return age_keyring_add_recipient(keys, &recipient, err);
}

static int parse_recipient(struct age_keyring *keys, const char *word, char **rest,
			   struct error *err)
{
	if (ssh_type_of(word))
		return parse_ssh_recipient(keys, word, rest, err);
	struct age_recipient recipient = {0};
	if (!bech32_decode(RECIPIENT_PREFIX, word, recipient.key))
		return error_set(err, ERROR_KEY, NEXT_RECIPIENT, "%s", why_not_a_recipient(word));

	/* With a point of low order, every scalar gives the same result. */
	uint8_t scalar[AGE_KEY_BYTES] = {1}, product[AGE_KEY_BYTES];
	if (crypto_scalarmult(product, scalar, recipient.key) < 0)
		return error_set(err, ERROR_KEY, NEXT_RECIPIENT,
				 "the public key is not valid: anyone could decrypt with it");
	return age_keyring_add_recipient(keys, &recipient, err);
}

static int parse_identity(struct age_keyring *keys, const char *word, char **rest,
			  struct error *err)
{
	(void)rest;
	AUTO_AGE_SECRET struct age_secret secret;
	if (bech32_decode(IDENTITY_PREFIX, word, secret.bytes))
		return add_identity(keys, secret.bytes, err);
	if (strcasestr(word, IDENTITY_PREFIX "1"))
		return error_set(err, ERROR_KEY, "copy the identity file again",
				 "the secret key is mistyped or cut short");
	const char *kind = NULL;
	if (strcasestr(word, "AGE-PLUGIN-"))
		kind = "a plugin's identity";
	else if (strcasestr(word, IDENTITY_PREFIX "PQ-1"))
		kind = "a post-quantum identity";
	else if (text_starts_with(word, "age-encryption.org/"))
		kind = "an encrypted identity";
	else if (text_starts_with(word, "-----BEGIN"))
		kind = "an encrypted identity, or an RSA or other key in PEM";
	if (kind)
		return error_set(err, ERROR_KEY, AGE_NEXT_STOCK,
				 "this is %s, which jdiag cannot use", kind);
	return error_set(err, ERROR_KEY,
			 "give the file that holds AGE-SECRET-KEY-1..., or an SSH private key",
			 is_public_key(word) ? "this is a public key, where a secret one is needed"
					     : "not an age identity");
}

static int add_ssh_identity(struct age_keyring *keys, const char *text, struct error *err)
{
	if (keys->identity_count == AGE_MAX_KEYS)
		return too_many_keys(err);
	struct age_identity *identity = &keys->identities[keys->identity_count];
	if (ssh_parse_private(text, identity, err) < 0) {
		sodium_memzero(identity, sizeof *identity);
		return -1;
	}
	keys->identity_count++;
	return 0;
}

/* Returns the number of keys on the line, or -1. */
static int parse_line(struct age_keyring *keys, char *line, key_parser *parse, struct error *err)
{
	int count = 0;
	char *rest = NULL;
	for (const char *word = strtok_r(line, SEPARATORS, &rest); word && *word != '#';
	     word = strtok_r(NULL, SEPARATORS, &rest), count++)
		if (parse(keys, word, &rest, err) < 0)
			return -1;
	return count;
}

static int parse_keys(struct age_keyring *keys, const char *text, size_t length, key_parser *parse,
		      struct error *err)
{
	if (length > AGE_KEY_FILE_MAX_BYTES)
		return error_set(err, ERROR_LIMIT, NULL, "larger than the limit of %zu KiB",
				 AGE_KEY_FILE_MAX_BYTES >> 10);
	AUTO_BUFFER struct buffer copy = secret_buffer();
	encoding_append_utf8(&copy, text, length);
	buffer_append_byte(&copy, 0); /* a byte order mark alone gives no text */
	if (buffer_check(&copy, err) < 0 || age_init(err) < 0)
		return -1;

	char *rest = (char *)copy.data;
	const char *ssh = parse == parse_identity ? strstr(rest, SSH_PRIVATE_BEGIN) : NULL;
	if (ssh)
		return add_ssh_identity(keys, ssh + strlen(SSH_PRIVATE_BEGIN), err);
	const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
	int total = 0;
	for (unsigned number = 1; rest; number++) {
		char *line = strsep(&rest, line_end);
		line[strcspn(line, "\r")] = 0;
		int count = parse_line(keys, line, parse, err);
		if (count < 0)
			return number > 1 || rest ? error_prefix(err, "line %u", number) : -1;
		total += count;
	}
	return total ? 0 : error_set(err, ERROR_KEY, "make one with: jdiag keygen", "holds no key");
}

int age_keyring_parse_recipients(struct age_keyring *keys, const char *text, size_t length,
				 struct error *err)
{
	return parse_keys(keys, text, length, parse_recipient, err);
}

int age_keyring_parse_identities(struct age_keyring *keys, const char *text, size_t length,
				 struct error *err)
{
	return parse_keys(keys, text, length, parse_identity, err);
}

char *age_recipient_format(const struct age_recipient *recipient, char text[AGE_KEY_TEXT_BYTES])
{
	if (!recipient->is_ssh) {
		bech32_encode(RECIPIENT_PREFIX, recipient->key, text);
		return text;
	}
	uint8_t wire[SSH_WIRE_BYTES];
	ssh_write_wire(recipient, wire);
	memcpy(text, SSH_KEY_TYPE " ", sizeof SSH_KEY_TYPE + 1);
	sodium_bin2base64(text + sizeof SSH_KEY_TYPE, AGE_KEY_TEXT_BYTES - sizeof SSH_KEY_TYPE,
			  wire, sizeof wire, sodium_base64_VARIANT_ORIGINAL);
	return text;
}

char *age_identity_format(const struct age_identity *identity, char text[AGE_KEY_TEXT_BYTES])
{
	bech32_encode(IDENTITY_PREFIX, identity->secret, text);
	for (char *at = text; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return text;
}
