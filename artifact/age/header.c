#include "artifact/age/header.h"

#include <string.h>

#include "core/cursor.h"
#include "core/text.h"

#define STANZA_MARK "-> "
#define MAC_MARK "---"
#define VERSION_BYTES (sizeof AGE_VERSION_LINE - 1)
#define MAC_LINE_BYTES 47

struct line {
	const char *text;
	size_t length; /* without the newline */
};

static size_t version_mismatches(const uint8_t *bytes, size_t count)
{
	size_t mismatches = 0;
	for (size_t i = 0; i < count && i < VERSION_BYTES; i++)
		mismatches += bytes[i] != (uint8_t)AGE_VERSION_LINE[i];
	return mismatches;
}

bool age_header_recognise(const void *bytes, size_t count)
{
	return count && version_mismatches(bytes, count) <= (count >= VERSION_BYTES ? 1U : 0U);
}

static int malformed(struct error *err)
{
	return age_error_altered(err, "its header is not well-formed");
}

static int parse_version(struct cursor *cursor, struct error *err)
{
	const uint8_t *bytes = cursor->at;
	if (cursor->left > VERSION_BYTES && memcmp(bytes + VERSION_BYTES - 1, "\r\n", 2) == 0)
		return error_set(err, ERROR_MALFORMED,
				 "copy it again with no terminal in between: kubectl and docker "
				 "exec without -t, ssh with -T",
				 "the file went through a terminal or a text-mode copy, which "
				 "changed its line ends to CRLF");
	if (version_mismatches(bytes, cursor->left))
		return age_error_altered(err, "its first line is not that of age version 1");
	if (!cursor_bytes(cursor, VERSION_BYTES))
		return age_error_truncated(err, "it ends within its header");
	return 0;
}

/* Checking each byte distinguishes a damaged newline from a file that is cut off. */
static int take_line(struct cursor *cursor, struct line *line, struct error *err)
{
	*line = (struct line){.text = (const char *)cursor->at};
	for (uint64_t byte; (byte = cursor_le(cursor, 1)) != '\n'; line->length++) {
		if (cursor->failed)
			return age_error_truncated(err, "it ends within its header");
		if (byte < ' ' || byte > '~')
			return malformed(err);
	}
	return 0;
}

static bool line_starts_with(const struct line *line, const char *mark)
{
	return line->length >= strlen(mark) && memcmp(line->text, mark, strlen(mark)) == 0;
}

/* A body ends with its first line that is not full. */
static int parse_body(struct cursor *cursor, struct age_stanza *stanza, struct error *err)
{
	for (ssize_t count = AGE_BODY_LINE_BYTES; count == AGE_BODY_LINE_BYTES;) {
		struct line line;
		if (take_line(cursor, &line, err) < 0)
			return -1;
		uint8_t dropped[AGE_BODY_LINE_BYTES];
		count = age_decode_base64(line.text, line.length,
					  stanza->body_bytes ? dropped : stanza->body,
					  AGE_BODY_LINE_BYTES);
		if (count < 0)
			return malformed(err);
		stanza->body_bytes += (size_t)count;
	}
	return 0;
}

static int parse_stanza(struct age_header *header, struct cursor *cursor, const struct line *first,
			struct error *err)
{
	if (first->text[first->length - 1] == ' ' || memmem(first->text, first->length, "  ", 2))
		return malformed(err);
	if (header->stanzas.count == AGE_HEADER_MAX_STANZAS)
		return error_set(err, ERROR_LIMIT, NULL, "the age header has more than %d stanzas",
				 AGE_HEADER_MAX_STANZAS);
	struct age_stanza stanza = {.text = (const uint8_t *)first->text};
	if (parse_body(cursor, &stanza, err) < 0)
		return -1;
	stanza.text_bytes = (size_t)(cursor->at - stanza.text);
	stanza.arguments =
		strndup(first->text + strlen(STANZA_MARK), first->length - strlen(STANZA_MARK));
	if (stanza.arguments && table_append(&header->stanzas, &stanza) != TABLE_NONE)
		return 0;
	free(stanza.arguments);
	return error_no_memory(err);
}

static int parse_lines(struct age_header *header, struct cursor *cursor, struct error *err)
{
	struct line line;
	for (;;) {
		if (take_line(cursor, &line, err) < 0)
			return -1;
		if (!line_starts_with(&line, STANZA_MARK))
			break;
		if (parse_stanza(header, cursor, &line, err) < 0)
			return -1;
	}
	const size_t skip = strlen(MAC_MARK " ");
	if (!line_starts_with(&line, MAC_MARK " ") || line.length != MAC_LINE_BYTES ||
	    age_decode_base64(line.text + skip, line.length - skip, header->mac,
			      sizeof header->mac) < 0)
		return malformed(err);
	header->signed_bytes =
		(size_t)((const uint8_t *)line.text - header->text) + strlen(MAC_MARK);
	header->text_bytes = (size_t)(cursor->at - header->text);
	return 0;
}

int age_header_parse(struct age_header *header, const void *bytes, size_t count, struct error *err)
{
	*header = (struct age_header){
		.text = bytes,
		.stanzas = table_of(sizeof(struct age_stanza), 0, AGE_HEADER_MAX_STANZAS),
	};
	struct cursor cursor =
		cursor_over(bytes, count < AGE_HEADER_MAX_BYTES ? count : AGE_HEADER_MAX_BYTES);
	if (parse_version(&cursor, err) == 0 && parse_lines(header, &cursor, err) == 0)
		return 0;
	if (cursor.failed && count > AGE_HEADER_MAX_BYTES)
		return error_set(err, ERROR_LIMIT, NULL, "the age header is larger than %zu KiB",
				 AGE_HEADER_MAX_BYTES >> 10);
	return -1;
}

void age_header_deinit(struct age_header *header)
{
	struct age_stanza *stanzas = header->stanzas.rows;
	for (uint32_t i = 0; i < header->stanzas.count; i++)
		free(stanzas[i].arguments);
	table_deinit(&header->stanzas);
}

static void compute_mac(const uint8_t *text, size_t count, const struct age_secret *file_key,
			uint8_t mac[crypto_auth_hmacsha256_BYTES])
{
	AUTO_AGE_SECRET struct age_secret key;
	age_derive(file_key->bytes, AGE_FILE_KEY_BYTES, (const uint8_t *)"", 0, "header", &key);
	crypto_auth_hmacsha256(mac, text, count, key.bytes);
}

int age_header_verify(const struct age_header *header, const struct age_secret *file_key,
		      struct error *err)
{
	uint8_t mac[sizeof header->mac];
	compute_mac(header->text, header->signed_bytes, file_key, mac);
	if (sodium_memcmp(mac, header->mac, sizeof mac) != 0)
		return age_error_altered(err,
					 "its header or label does not match the header's MAC");
	return 0;
}

bool age_stanza_is(const struct age_stanza *stanza, const char *type)
{
	return text_starts_with(stanza->arguments, type) &&
	       strcspn(stanza->arguments, " ") == strlen(type);
}

void age_header_append_stanza(struct buffer *out, const char *arguments, const uint8_t *body,
			      size_t body_bytes)
{
	buffer_printf(out, STANZA_MARK "%s\n", arguments);
	if (body_bytes)
		age_append_base64(out, body, body_bytes);
	buffer_append_byte(out, '\n');
}

void age_header_append_mac(struct buffer *out, const struct age_secret *file_key)
{
	uint8_t mac[crypto_auth_hmacsha256_BYTES];
	buffer_append_text(out, MAC_MARK);
	compute_mac(out->data, out->length, file_key, mac);
	buffer_append_byte(out, ' ');
	age_append_base64(out, mac, sizeof mac);
	buffer_append_byte(out, '\n');
}
