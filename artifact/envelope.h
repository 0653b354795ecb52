/*
 * An age file with jdiag's two extra header stanzas. One is the retention label. The other has the
 * payload's size and checksums of the header, which distinguish a file that is cut off from an
 * altered one, and a damaged recipient from a wrong key.
 *
 * The checksums only select the error message: age's own MACs decide whether a file is accepted. A
 * file without these stanzas can be decrypted too.
 */
#ifndef JDIAG_ARTIFACT_ENVELOPE_H
#define JDIAG_ARTIFACT_ENVELOPE_H

#include "artifact/age/keyring.h"
#include "artifact/age/stream.h"
#include "artifact/retention_label.h"

enum envelope_content {
	ENVELOPE_TAR,
	ENVELOPE_HEAP, /* marked by a third stanza */
};

/* Writes the header, and readies `stream` for exactly `plain_bytes`. */
int envelope_begin(struct age_stream *stream, const struct age_keyring *keys,
		   const struct retention_label *label, enum envelope_content content,
		   uint64_t plain_bytes, struct sink *out, struct error *err);

/* Whether this is an age file, armored or not, even if it is damaged. */
bool envelope_recognise(const void *bytes, size_t count);

/* Whether the file is an encrypted heap dump. `bytes` must include the whole age header. */
bool envelope_holds_heap(const void *bytes, size_t count);

/*
 * Reads the retention label without a key, and checks the file's length. `more_bytes` is the size
 * of the rest of the file, if `file` has only its start. Removes any ASCII armor from `file`. Fills
 * `warning` if the header does not match its checksums.
 */
int envelope_inspect(struct buffer *file, uint64_t more_bytes, struct retention_label *label,
		     struct error *warning, struct error *err);

/* Replaces the file with its plain text. `label` is zeroed if there is none. */
int envelope_open(struct buffer *file, const struct age_keyring *keys,
		  struct retention_label *label, struct error *err);

/*
 * Decrypts a file that is too large for memory. `in` reads it from its first byte, and `head` is a
 * copy of its start that includes the whole header.
 */
int envelope_open_stream(const struct buffer *head, struct source *in,
			 const struct age_keyring *keys, struct retention_label *label,
			 struct age_decryptor *decryptor, struct error *err);

#endif
