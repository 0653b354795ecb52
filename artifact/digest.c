#include "artifact/digest.h"

#include <sodium.h>

static int write_digested(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct digest_sink *digest = (struct digest_sink *)sink;
	sha256_update(&digest->state, count, bytes);
	digest->count += count;
	return digest->out ? sink_write(digest->out, bytes, count, err) : 0;
}

void digest_sink_init(struct digest_sink *digest, struct sink *out)
{
	*digest = (struct digest_sink){.sink.write = write_digested, .out = out};
	sha256_init(&digest->state);
}

void digest_sink_finish(struct digest_sink *digest, char text[DIGEST_TEXT_BYTES])
{
	uint8_t hash[SHA256_DIGEST_SIZE];
	sha256_digest(&digest->state, sizeof hash, hash);
	sodium_memzero(&digest->state, sizeof digest->state); /* it has the last bytes */
	sodium_bin2hex(text, DIGEST_TEXT_BYTES, hash, sizeof hash);
}

static ssize_t read_digested(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct digest_source *from = (struct digest_source *)source;
	ssize_t got = from->in->read(from->in, bytes, count, err);
	return got > 0 && sink_write(&from->digest.sink, bytes, (size_t)got, err) < 0 ? -1 : got;
}

void digest_source_init(struct digest_source *source, struct source *in)
{
	*source = (struct digest_source){.source = {read_digested}, .in = in};
	digest_sink_init(&source->digest, NULL);
}

char *digest_of(const void *bytes, size_t count, char text[DIGEST_TEXT_BYTES])
{
	struct digest_sink digest;
	digest_sink_init(&digest, NULL);
	sha256_update(&digest.state, count, bytes);
	digest_sink_finish(&digest, text);
	return text;
}
