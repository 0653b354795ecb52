/*
 * An age file with jdiag's two extra stanzas: the retention label, and a check that tells a
 * cut-off file from an altered one, and a damaged recipient from a wrong key. The check only picks
 * the message; age's own MACs decide what opens. Files without either stanza open too.
 */
#ifndef JDIAG_ARTIFACT_ENVELOPE_H
#define JDIAG_ARTIFACT_ENVELOPE_H

#include "artifact/age/keyring.h"
#include "artifact/age/stream.h"
#include "artifact/retention_label.h"

enum envelope_content {
	ENVELOPE_TAR,
	ENVELOPE_HEAP, /* a third stanza says so */
};

/* Writes the header, and readies `stream` for exactly `plain_bytes`. */
int envelope_begin(struct age_stream *stream, const struct age_keyring *keys,
		   const struct retention_label *label, enum envelope_content content,
		   uint64_t plain_bytes, struct sink *out, struct error *err);

/* Whether this is an age file, armored or not, even if it is damaged. */
bool envelope_recognise(const void *bytes, size_t count);

/* Of the start of a file that has all of its header. */
bool envelope_holds_heap(const void *bytes, size_t count);

/*
 * Reads the label with no key, and checks the file's length, of which `more_bytes` are not in
 * `file`. Removes any armor from it. Fills `warning` if the header does not match its checksums.
 */
int envelope_inspect(struct buffer *file, uint64_t more_bytes, struct retention_label *label,
		     struct error *warning, struct error *err);

/* Replaces the file with its plain text. `label` is zeroed if there is none. */
int envelope_open(struct buffer *file, const struct age_keyring *keys,
		  struct retention_label *label, struct error *err);

/* For a file that is too large to hold: `in` gives all of it, and `head` has its header too. */
int envelope_open_stream(const struct buffer *head, struct source *in,
			 const struct age_keyring *keys, struct retention_label *label,
			 struct age_decryptor *decryptor, struct error *err);

#endif
