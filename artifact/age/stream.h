/* An age file's payload: a nonce, then chunks of ChaCha20-Poly1305, the last marked as such. */
#ifndef JDIAG_ARTIFACT_AGE_STREAM_H
#define JDIAG_ARTIFACT_AGE_STREAM_H

#include "artifact/age/primitives.h"
#include "core/source.h"

#define AGE_CHUNK_BYTES ((size_t)64 * 1024)

#define AUTO_AGE_STREAM __attribute__((cleanup(age_stream_deinit)))

/* A sink that encrypts. Borrows `out`. */
struct age_stream {
	struct sink sink;
	struct sink *out;
	struct age_secret key;
	uint64_t chunk_number;
	size_t used;
	uint8_t chunk[AGE_CHUNK_BYTES + AGE_TAG_BYTES];
};

int age_stream_init(struct age_stream *stream, const struct age_secret *file_key, struct sink *out,
		    struct error *err);
void age_stream_deinit(struct age_stream *stream);

/* Writes the last chunk. Without it the file reads as cut off. */
int age_stream_finish(struct age_stream *stream, struct error *err);

/* The size of the payload that holds this much plain text. */
uint64_t age_stream_bytes(uint64_t plain_bytes);

/* A source that decrypts. It returns only bytes that it has authenticated. Borrows `in`. */
struct age_decryptor {
	struct source source;
	struct source *in;
	struct age_stream stream;
	struct cursor plain;
	/*
	 * A last chunk that is cut off looks the same as one that was altered. The caller sets this
	 * if it checks the file's length itself.
	 */
	bool is_length_checked;
	bool has_ended;
	size_t skipped_bytes; /* of the next chunk, after age_decryptor_seek */
	size_t buffered;
	uint8_t encrypted[AGE_CHUNK_BYTES + AGE_TAG_BYTES +
			  1]; /* the extra byte shows whether another chunk follows */
};

/* `in` is at the start of the payload. */
int age_decryptor_init(struct age_decryptor *decryptor, const struct age_secret *file_key,
		       struct source *in, struct error *err);

/*
 * Before the first read: makes the plain text start at `offset`. Returns the offset in the payload
 * to which the caller must move `in`.
 */
uint64_t age_decryptor_seek(struct age_decryptor *decryptor, uint64_t offset);

void age_decryptor_deinit(struct age_decryptor *decryptor);

#endif
