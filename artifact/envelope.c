#include "artifact/envelope.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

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
#define USUAL_HEADER_BYTES 4096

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

static ssize_t read_payload(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct envelope_payload *payload = (struct envelope_payload *)source;
	ssize_t got = (ssize_t)MIN(count, payload->unread.left);
	if (got)
		cursor_copy(&payload->unread, bytes, (size_t)got);
	else
		got = payload->rest->read(payload->rest, bytes, count, err);
	payload->has_failed |= got < 0;
	payload->count += (uint64_t)MAX(got, 0);
	return got;
}

/* age_header_parse ends the loop at AGE_HEADER_MAX_BYTES. */
static int read_header(struct envelope_reader *reader, struct source *in, struct error *err)
{
	struct buffer *head = &reader->head;
	for (;;) {
		size_t wanted = MAX(head->length, USUAL_HEADER_BYTES);
		ssize_t got = source_append(in, head, wanted, err);
		if (got < 0)
			return -1;
		age_header_deinit(&reader->header);
		if (age_header_parse(&reader->header, head->data, head->length, err) == 0)
			return 0;
		if (err->code != ERROR_TRUNCATED || (size_t)got < wanted)
			return -1;
	}
}

int envelope_reader_init(struct envelope_reader *reader, struct source *in, struct error *err)
{
	*reader = (struct envelope_reader){0};
	if (source_peek(&reader->stored, in, SOURCE_PEEK_MAX_BYTES, err) < 0)
		return -1;
	age_armor_reader_init(&reader->armor, &reader->stored.source);
	bool is_armored = age_armor_recognise(reader->stored.head, reader->stored.head_bytes);
	struct source *binary = is_armored ? &reader->armor.source : &reader->stored.source;
	if (read_header(reader, binary, err) < 0)
		return -1;
	reader->payload =
		(struct envelope_payload){{read_payload},
					  cursor_over(reader->head.data, reader->head.length),
					  .rest = binary};
	cursor_bytes(&reader->payload.unread, reader->header.text_bytes);
	return 0;
}

void envelope_reader_deinit(struct envelope_reader *reader)
{
	age_armor_reader_deinit(&reader->armor);
	age_header_deinit(&reader->header);
	buffer_deinit(&reader->head);
	age_decryptor_deinit(&reader->decryptor);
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

int envelope_check_length(struct envelope_reader *reader, struct error *err)
{
	if (source_discard(&reader->payload.source, err) < 0)
		return -1;
	const struct age_header *header = &reader->header;
	struct check check = find_check(header);
	uint64_t payload_bytes = reader->payload.count;
	if (!check.recipients || payload_bytes == check.payload_bytes)
		return 0;
	char detail[96];
	snprintf(detail, sizeof detail, "it has %" PRIu64 " bytes and should have %" PRIu64,
		 header->text_bytes + payload_bytes, header->text_bytes + check.payload_bytes);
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

int envelope_read_label(const struct envelope_reader *reader, struct retention_label *label,
			struct error *warning, struct error *err)
{
	const struct age_header *header = &reader->header;
	const struct age_stanza *stanza = find_stanza(header, RETENTION_LABEL_STANZA);
	if (!stanza)
		return error_set(err, ERROR_UNSUPPORTED,
				 "if it holds an artifact: age -d -i KEY FILE | jdiag inspect -",
				 "this age file has no retention label, so jdiag did not write it");
	if (retention_label_parse(stanza->arguments, label, err) < 0)
		return -1;
	char digest[DIGEST_TEXT_BYTES];
	const char *stated = find_check(header).label;
	digest_of(stanza->arguments, strlen(stanza->arguments), digest);
	if (stated && strncmp(stated, digest, CHECK_DIGEST_DIGITS) != 0)
		age_error_altered(warning, "its label does not match its checksum");
	else if (recipients_are_damaged(header, err))
		age_error_altered(warning, "its list of recipients does not match its checksum");
	return 0;
}

bool envelope_peek_label(const void *bytes, size_t count, struct retention_label *label,
			 struct error *warning)
{
	struct fd_source head = source_of(bytes, count, -1);
	AUTO_ENVELOPE_READER struct envelope_reader reader;
	struct error ignored;
	return envelope_reader_init(&reader, &head.source, &ignored) == 0 &&
	       envelope_read_label(&reader, label, warning, &ignored) == 0;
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

/* If decryption has failed, a wrong length is the better explanation. Returns -1. */
static int explain_damage(struct envelope_reader *reader, struct error *err)
{
	if (!reader->payload.has_failed)
		envelope_check_length(reader, err);
	return -1;
}

static ssize_t read_plain(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct envelope_reader *reader = (struct envelope_reader *)source;
	struct source *decrypted = &reader->decryptor.source;
	ssize_t got = decrypted->read(decrypted, bytes, count, err);
	return got < 0 ? explain_damage(reader, err) : got;
}

int envelope_decrypt(struct envelope_reader *reader, const struct age_keyring *keys,
		     struct retention_label *label, struct error *err)
{
	AUTO_AGE_SECRET struct age_secret file_key;
	if (decrypt_file_key(&reader->header, keys, &file_key, label, err) < 0)
		return -1;
	if (age_decryptor_init(&reader->decryptor, &file_key, &reader->payload.source, err) < 0)
		return explain_damage(reader, err);
	reader->decryptor.is_length_checked = find_check(&reader->header).recipients != NULL;
	reader->source.read = read_plain;
	return 0;
}
