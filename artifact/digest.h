/* SHA-256 in hexadecimal, of a block of memory or of everything written to a sink. */
#ifndef JDIAG_ARTIFACT_DIGEST_H
#define JDIAG_ARTIFACT_DIGEST_H

#include <sodium.h>

#include "core/sink.h"

#define DIGEST_TEXT_BYTES (2 * crypto_hash_sha256_BYTES + 1)

/* Borrows `out`, which may be NULL to measure bytes and drop them. */
struct digest_sink {
	struct sink sink;
	struct sink *out;
	crypto_hash_sha256_state state;
	uint64_t count;
};

void digest_sink_init(struct digest_sink *digest, struct sink *out);
void digest_sink_finish(struct digest_sink *digest, char text[DIGEST_TEXT_BYTES]);

/* Returns `text`. */
char *digest_of(const void *bytes, size_t count, char text[DIGEST_TEXT_BYTES]);

#endif
