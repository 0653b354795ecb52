/* The text at the start of an age file: a version line, stanzas, and a MAC over both. */
#ifndef JDIAG_ARTIFACT_AGE_HEADER_H
#define JDIAG_ARTIFACT_AGE_HEADER_H

#include "artifact/age/primitives.h"
#include "core/table.h"

#define AGE_VERSION_LINE "age-encryption.org/v1\n"
#define AGE_HEADER_MAX_BYTES ((size_t)1 << 20)
#define AGE_HEADER_MAX_STANZAS 1024
#define AGE_BODY_LINE_BYTES 48

struct age_stanza {
	char *arguments;		   /* what follows "-> "; the first word is the type */
	uint8_t body[AGE_BODY_LINE_BYTES]; /* the first line of the body */
	size_t body_bytes;		   /* the size of the whole body */
	const uint8_t *text;		   /* the whole stanza, within the file */
	size_t text_bytes;
};

/* Borrows the file's bytes. */
struct age_header {
	const uint8_t *text;
	size_t text_bytes;    /* the payload starts here */
	size_t signed_bytes;  /* how much of `text` the MAC covers */
	struct table stanzas; /* struct age_stanza */
	uint8_t mac[crypto_auth_hmacsha256_BYTES];
};

/* Also true for a file that is cut off, or has one wrong byte, within the version line. */
bool age_header_recognise(const void *bytes, size_t count);

int age_header_parse(struct age_header *header, const void *bytes, size_t count, struct error *err);
void age_header_deinit(struct age_header *header);

int age_header_verify(const struct age_header *header, const struct age_secret *file_key,
		      struct error *err);

bool age_stanza_is(const struct age_stanza *stanza, const char *type);

/* A header is AGE_VERSION_LINE, stanzas and the MAC. `body_bytes` is below AGE_BODY_LINE_BYTES. */
void age_header_append_stanza(struct buffer *out, const char *arguments, const uint8_t *body,
			      size_t body_bytes);
void age_header_append_mac(struct buffer *out, const struct age_secret *file_key);

#endif
