#include "artifact/age/ssh.h"

#include "artifact/age/primitives.h"
#include "core/cursor.h"
#include "core/secret.h"
#include "core/span.h"

#define PRIVATE_END "-----END OPENSSH PRIVATE KEY-----"
#define PRIVATE_MAGIC "openssh-key-v1"
#define TYPE_SHOWN_BYTES 40

void ssh_write_wire(const struct age_recipient *recipient, uint8_t wire[SSH_WIRE_BYTES])
{
	static const uint8_t head[] = "\0\0\0\x0b" SSH_KEY_TYPE "\0\0\0\x20";
	memcpy(wire, head, sizeof head - 1);
	memcpy(wire + sizeof head - 1, recipient->ssh_key, AGE_KEY_BYTES);
}

static struct cursor take_string(struct cursor *in)
{
	return cursor_split(in, cursor_be(in, 4));
}

static bool string_equals(struct cursor string, const char *text)
{
	return span_equals(span_over(string.at, string.left), text);
}

static bool take_public(struct cursor *in, struct age_recipient *recipient)
{
	*recipient = (struct age_recipient){.is_ssh = true};
	bool has_type = string_equals(take_string(in), SSH_KEY_TYPE);
	struct cursor key = take_string(in);
	return has_type && cursor_copy(&key, recipient->ssh_key, AGE_KEY_BYTES) && !key.left &&
	       crypto_sign_ed25519_pk_to_curve25519(recipient->key, recipient->ssh_key) == 0;
}

bool ssh_parse_public(const char *text, struct age_recipient *recipient)
{
	uint8_t wire[SSH_WIRE_BYTES];
	struct cursor in = cursor_over(wire, sizeof wire);
	return age_decode_base64(text, strlen(text), wire, sizeof wire) == sizeof wire &&
	       take_public(&in, recipient);
}

static int error_damaged(struct error *err)
{
	return error_set(err, ERROR_KEY, "copy the key file again",
			 "the SSH key is damaged or cut short");
}

static int read_private(struct cursor in, struct age_identity *identity, struct error *err)
{
	const uint8_t *magic = cursor_bytes(&in, sizeof PRIVATE_MAGIC);
	struct cursor cipher = take_string(&in);
	take_string(&in); /* how the cipher's key is derived */
	take_string(&in);
	cursor_be(&in, 4); /* the number of keys, which is always 1 */
	struct cursor public = take_string(&in), private = take_string(&in);
	struct cursor type = take_string(&public);
	struct span name = span_over(type.at, type.left);
	if (in.failed || type.failed || memcmp(magic, PRIVATE_MAGIC, sizeof PRIVATE_MAGIC) != 0 ||
	    type.left > TYPE_SHOWN_BYTES || !span_is_alnum_or(name, "-@."))
		return error_damaged(err);
	if (!string_equals(type, SSH_KEY_TYPE))
		return error_set(
			err, ERROR_KEY, AGE_NEXT_STOCK,
			"this is an SSH key of the type %.*s, and jdiag can use only " SSH_KEY_TYPE,
			(int)type.left, name.at);
	if (!string_equals(cipher, "none"))
		return error_set(err, ERROR_KEY, AGE_NEXT_STOCK,
				 "this SSH key has a passphrase, which jdiag cannot ask for");

	cursor_be(&private, 8); /* two check numbers, used to detect a wrong passphrase */
	bool has_public = take_public(&private, &identity->recipient);
	struct cursor secret = take_string(&private);
	if (!has_public || secret.left != crypto_sign_ed25519_SECRETKEYBYTES)
		return error_damaged(err);
	uint8_t check[AGE_KEY_BYTES];
	crypto_sign_ed25519_sk_to_curve25519(identity->secret, secret.at);
	crypto_scalarmult_base(check, identity->secret);
	return memcmp(check, identity->recipient.key, sizeof check) == 0 ? 0 : error_damaged(err);
}

int ssh_parse_private(const char *text, struct age_identity *identity, struct error *err)
{
	const char *end = strstr(text, PRIVATE_END);
	if (!end)
		return error_damaged(err);
	size_t length = (size_t)(end - text), count;
	AUTO_BUFFER struct buffer bytes = secret_buffer();
	if (!buffer_extend(&bytes, length))
		return length ? buffer_check(&bytes, err) : error_damaged(err);
	if (sodium_base642bin(bytes.data, length, text, length, " \t\r\n", &count, NULL,
			      sodium_base64_VARIANT_ORIGINAL) < 0)
		return error_damaged(err);
	return read_private(cursor_over(bytes.data, count), identity, err);
}
