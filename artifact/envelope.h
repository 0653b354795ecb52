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

#include "artifact/age/armor.h"
#include "artifact/age/header.h"
#include "artifact/age/keyring.h"
#include "artifact/age/stream.h"
#include "artifact/retention_label.h"

#define AUTO_ENVELOPE_READER __attribute__((cleanup(envelope_reader_deinit)))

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

/* What follows the header, still encrypted. */
struct envelope_payload {
	struct source source;
	struct cursor unread; /* what was read along with the header */
	struct source *rest;
	uint64_t count;
	bool has_failed;
};

/* Reads an age file of any size, armored or not. It must not be copied or moved. */
struct envelope_reader {
	struct source source; /* the plain text, after envelope_decrypt */
	struct peeked_source stored;
	struct age_armor_reader armor;
	struct buffer head;
	struct age_header header;
	struct envelope_payload payload;
	struct age_decryptor decryptor;
};

/* Reads the header. Borrows `in`. envelope_reader_deinit also accepts a zeroed reader. */
int envelope_reader_init(struct envelope_reader *reader, struct source *in, struct error *err);
void envelope_reader_deinit(struct envelope_reader *reader);

/* Needs no key. Fills `warning` if the header does not match its checksums. */
int envelope_read_label(const struct envelope_reader *reader, struct retention_label *label,
			struct error *warning, struct error *err);

/* The same from the first bytes of a file. False if they have no label that can be read. */
bool envelope_peek_label(const void *bytes, size_t count, struct retention_label *label,
			 struct error *warning);

/* Reads the rest of the file, and compares its length with what the header says. Needs no key. */
int envelope_check_length(struct envelope_reader *reader, struct error *err);

/*
 * Makes reader->source ready. That gives only authenticated bytes, but the file is known to be
 * whole only when it has given them all. `label` is zeroed if there is none.
 */
int envelope_decrypt(struct envelope_reader *reader, const struct age_keyring *keys,
		     struct retention_label *label, struct error *err);

#endif
