#include "artifact/envelope.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "artifact/age/armor.h"
#include "artifact/age/recipient.h"
#include "artifact/age/ssh.h"
#include "artifact/digest.h"
#include "core/span.h"
#include "core/text.h"

#define OWN_STANZA_PREFIX "jdiag-"
#define CHECK_STANZA "jdiag-check"
#define CHECK_PAYLOAD CHECK_STANZA " v1 payload="
#define CHECK_RECIPIENTS " recipients="
#define CHECK_LABEL " label="
#define HEAP_STANZA "jdiag-content hprof.gz"
#define CHECK_DIGEST_DIGITS 16
#define TYPE_SHOWN_BYTES 32

/* Each string is a prefix of a SHA-256 in hexadecimal, or NULL. */
struct check {
	uint64_t payload_bytes;
	const char *recipients; /* of the recipient stanzas; always present */
	const char *label;	/* of the label stanza's arguments; optional */
};

int envelope_begin(struct age_stream *stream, const struct age_keyring *keys,
		   const struct retention_label *label, enum envelope_content content,
		   uint64_t plain_bytes, struct sink *out, struct error *err)
{
	if (!keys->recipient_count)
		return error_set(err, ERROR_KEY, "give a public key with --recipient",
				 "there is no public key to encrypt to");
	if (age_init(err) < 0)
		return -1;
	AUTO_AGE_SECRET struct age_secret file_key;
	randombytes_buf(file_key.bytes, AGE_FILE_KEY_BYTES);

	AUTO_BUFFER struct buffer header = {0};
	buffer_append_text(&header, AGE_VERSION_LINE);
	size_t start = header.length;
	for (size_t i = 0; i < keys->recipient_count; i++)
		if (age_recipient_wrap(&keys->recipients[i], &file_key, &header, err) < 0)
			return -1;
	char digest[DIGEST_TEXT_BYTES];
	digest_of(buffer_text(&header) + start, header.length - start, digest);

	AUTO_BUFFER struct buffer arguments = {0};
	retention_label_append(label, &arguments);
	age_header_append_stanza(&header, buffer_text(&arguments), NULL, 0);
	char label_digest[DIGEST_TEXT_BYTES];
	digest_of(buffer_text(&arguments), arguments.length, label_digest);
	buffer_truncate(&arguments, 0);
	buffer_printf(&arguments,
		      CHECK_PAYLOAD "%" PRIu64 CHECK_RECIPIENTS "%.*s" CHECK_LABEL "%.*s",
		      age_stream_bytes(plain_bytes), CHECK_DIGEST_DIGITS, digest,
		      CHECK_DIGEST_DIGITS, label_digest);
	age_header_append_stanza(&header, buffer_text(&arguments), NULL, 0);
	if (content == ENVELOPE_HEAP)
		age_header_append_stanza(&header, HEAP_STANZA, NULL, 0);
	age_header_append_mac(&header, &file_key);

	if (buffer_check(&arguments, err) < 0 || sink_drain(out, &header, err) < 0)
		return -1;
	return age_stream_init(stream, &file_key, out, err);
}

bool envelope_recognise(const void *bytes, size_t count)
{
	return age_header_recognise(bytes, count) || age_armor_recognise(bytes, count);
}

bool envelope_holds_heap(const void *bytes, size_t count)
{
	struct span text = span_over(bytes, count);
	const char *mac =
		span_starts_with(text, AGE_VERSION_LINE) ? span_search(text, "\n--- ") : NULL;
	return mac && span_search((struct span){text.at, mac}, "\n-> " HEAP_STANZA "\n");
}

static int read_header(struct buffer *file, struct age_header *header, struct error *err)
{
	if (age_armor_recognise(file->data, file->length) && age_armor_remove(file, err) < 0)
		return -1;
	return age_header_parse(header, file->data, file->length, err);
}

static const struct age_stanza *find_stanza(const struct age_header *header, const char *type)
{
	const struct age_stanza *stanzas = header->stanzas.rows;
	for (uint32_t i = 0; i < header->stanzas.count; i++)
		if (age_stanza_is(&stanzas[i], type))
			return &stanzas[i];
	return NULL;
}

static struct check find_check(const struct age_header *header)
{
	struct check check = {0};
	const struct age_stanza *stanza = find_stanza(header, CHECK_STANZA);
	if (!stanza || !text_starts_with(stanza->arguments, CHECK_PAYLOAD))
		return check;
	const char *at = stanza->arguments + strlen(CHECK_PAYLOAD);
	if (text_take_number(&at, 10, &check.payload_bytes) &&
	    text_starts_with(at, CHECK_RECIPIENTS))
		check.recipients = at + strlen(CHECK_RECIPIENTS);
	at = strstr(at, CHECK_LABEL);
	check.label = at ? at + strlen(CHECK_LABEL) : NULL;
	return check;
}

static int check_length(const struct age_header *header, size_t file_bytes, struct error *err)
{
	struct check check = find_check(header);
	uint64_t payload_bytes = file_bytes - header->text_bytes;
	if (!check.recipients || payload_bytes == check.payload_bytes)
		return 0;
	char detail[96];
	snprintf(detail, sizeof detail, "it has %zu bytes and should have %" PRIu64, file_bytes,
		 header->text_bytes + check.payload_bytes);
	return payload_bytes < check.payload_bytes ? age_error_truncated(err, detail)
						   : age_error_altered(err, detail);
}

static bool is_recipient(const struct age_stanza *stanza)
{
	return !text_starts_with(stanza->arguments, OWN_STANZA_PREFIX);
}

static bool recipients_are_damaged(const struct age_header *header, struct error *err)
{
	struct digest_sink sink;
	digest_sink_init(&sink, NULL);
	const struct age_stanza *stanzas = header->stanzas.rows;
	for (uint32_t i = 0; i < header->stanzas.count; i++)
		if (is_recipient(&stanzas[i]))
			sink_write(&sink.sink, stanzas[i].text, stanzas[i].text_bytes, err);
	char digest[DIGEST_TEXT_BYTES];
	digest_sink_finish(&sink, digest);

	struct check check = find_check(header);
	return check.recipients && strncmp(check.recipients, digest, CHECK_DIGEST_DIGITS) != 0;
}

/* The first recipient of a type that jdiag cannot open, or NULL. Some tools add decoy stanzas. */
static const char *find_unsupported_recipient(const struct age_header *header)
{
	const struct age_stanza *stanzas = header->stanzas.rows;
	for (uint32_t i = 0; i < header->stanzas.count; i++)
		if (is_recipient(&stanzas[i]) && !age_stanza_is(&stanzas[i], AGE_X25519_STANZA) &&
		    !age_stanza_is(&stanzas[i], SSH_KEY_TYPE) &&
		    !strstr(stanzas[i].arguments, "grease"))
			return stanzas[i].arguments;
	return NULL;
}

static int explain_no_match(const struct age_header *header, struct error *err)
{
	if (recipients_are_damaged(header, err))
		return age_error_altered(err, "its list of recipients does not match its checksum");
	const char *unsupported = find_unsupported_recipient(header);
	if (!unsupported)
		return error_set(err, ERROR_KEY,
				 find_stanza(header, SSH_KEY_TYPE)
					 ? "give the secret key of one of its recipients, as in -i "
					   "~/.ssh/id_ed25519"
					 : "give the secret key of one of its recipients with -i; "
					   "without -i, only your default key is tried",
				 "wrong key: no identity given is a recipient of this file");

	size_t length = strcspn(unsupported, " ");
	return error_set(err, ERROR_KEY,
			 "decrypt it with age: age -d [-i KEY] FILE | jdiag report -",
			 "%sthe file is encrypted to %s (%.*s), which jdiag cannot use",
			 find_stanza(header, AGE_X25519_STANZA) || find_stanza(header, SSH_KEY_TYPE)
				 ? "wrong key: no identity given matches, and "
				 : "",
			 find_stanza(header, "scrypt")		 ? "a passphrase"
			 : text_starts_with(unsupported, "ssh-") ? "an SSH key"
								 : "a plugin's key",
			 (int)(length < TYPE_SHOWN_BYTES ? length : TYPE_SHOWN_BYTES), unsupported);
}

int envelope_inspect(struct buffer *file, uint64_t more_bytes, struct retention_label *label,
		     struct error *warning, struct error *err)
{
	AUTO_AGE_HEADER struct age_header header = {0};
	if (read_header(file, &header, err) < 0)
		return -1;
	const struct age_stanza *stanza = find_stanza(&header, RETENTION_LABEL_STANZA);
	if (!stanza)
		return error_set(err, ERROR_UNSUPPORTED,
				 "if it holds an artifact: age -d -i KEY FILE | jdiag inspect -",
				 "this age file has no retention label, so jdiag did not write it");
	if (retention_label_parse(stanza->arguments, label, err) < 0)
		return -1;
	char digest[DIGEST_TEXT_BYTES];
	const char *stated = find_check(&header).label;
	digest_of(stanza->arguments, strlen(stanza->arguments), digest);
	if (stated && strncmp(stated, digest, CHECK_DIGEST_DIGITS) != 0)
		age_error_altered(warning, "its label does not match its checksum");
	else if (recipients_are_damaged(&header, err))
		age_error_altered(warning, "its list of recipients does not match its checksum");
	return check_length(&header, file->length + more_bytes, err);
}

static int decrypt_file_key(const struct age_header *header, const struct age_keyring *keys,
			    struct age_secret *file_key, struct retention_label *label,
			    struct error *err)
{
	*label = (struct retention_label){0};
	int found = age_init(err) < 0 ? -1 : age_recipient_unwrap(header, keys, file_key, err);
	if (found <= 0)
		return found ? -1 : explain_no_match(header, err);
	if (age_header_verify(header, file_key, err) < 0)
		return -1;
	const struct age_stanza *stanza = find_stanza(header, RETENTION_LABEL_STANZA);
	return stanza ? retention_label_parse(stanza->arguments, label, err) : 0;
}

int envelope_open(struct buffer *file, const struct age_keyring *keys,
		  struct retention_label *label, struct error *err)
{
	AUTO_AGE_HEADER struct age_header header = {0};
	AUTO_AGE_SECRET struct age_secret file_key;
	if (read_header(file, &header, err) < 0 ||
	    decrypt_file_key(&header, keys, &file_key, label, err) < 0 ||
	    check_length(&header, file->length, err) < 0)
		return -1;
	bool length_is_right = find_check(&header).recipients != NULL;
	return age_stream_open(file, header.text_bytes, &file_key, length_is_right, err);
}

int envelope_open_stream(const struct buffer *head, struct source *in,
			 const struct age_keyring *keys, struct retention_label *label,
			 struct age_decryptor *decryptor, struct error *err)
{
	AUTO_AGE_HEADER struct age_header header = {0};
	AUTO_AGE_SECRET struct age_secret file_key;
	if (age_header_parse(&header, head->data, head->length, err) < 0 ||
	    decrypt_file_key(&header, keys, &file_key, label, err) < 0)
		return -1;
	AUTO_FREE uint8_t *skipped_header = malloc(header.text_bytes);
	if (!skipped_header)
		return error_no_memory(err);
	return source_fill(in, skipped_header, header.text_bytes, err) < 0
		       ? -1
		       : age_decryptor_init(decryptor, &file_key, in, err);
}
