/*
 * SHA-256 in hexadecimal, of a block of memory or of all that passes a sink or a source. Nettle
 * uses the processor's SHA instructions, which libsodium does not.
 */
#ifndef JDIAG_ARTIFACT_DIGEST_H
#define JDIAG_ARTIFACT_DIGEST_H

#include <nettle/sha2.h>

#include "core/source.h"

#define DIGEST_TEXT_BYTES (2 * SHA256_DIGEST_SIZE + 1)

/* Borrows `out`, which may be NULL to measure bytes and drop them. */
struct digest_sink {
	struct sink sink;
	struct sink *out;
	struct sha256_ctx state;
	uint64_t count;
};

void digest_sink_init(struct digest_sink *digest, struct sink *out);
void digest_sink_finish(struct digest_sink *digest, char text[DIGEST_TEXT_BYTES]);

/* Passes on what it reads from `in`, which it borrows. */
struct digest_source {
	struct source source;
	struct source *in;
	struct digest_sink digest;
};

void digest_source_init(struct digest_source *source, struct source *in);

/* Returns `text`. */
char *digest_of(const void *bytes, size_t count, char text[DIGEST_TEXT_BYTES]);

#endif
