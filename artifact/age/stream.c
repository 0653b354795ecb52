#include "artifact/age/stream.h"

#include <string.h>

#include "core/cursor.h"

#define FILE_NONCE_BYTES 16
#define ENCRYPTED_CHUNK_BYTES (AGE_CHUNK_BYTES + AGE_TAG_BYTES)

struct nonce {
	uint8_t bytes[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
};

/* The chunk's number in eleven big-endian bytes, then whether it is the last. */
static struct nonce nonce_for(uint64_t number, bool last)
{
	struct nonce nonce = {0};
	size_t at = sizeof nonce.bytes - 1;
	for (nonce.bytes[at] = last; number; number >>= 8)
		nonce.bytes[--at] = (uint8_t)number;
	return nonce;
}

static void derive_key(struct age_stream *stream, const struct age_secret *file_key,
		       const uint8_t nonce[FILE_NONCE_BYTES])
{
	age_derive(file_key->bytes, AGE_FILE_KEY_BYTES, nonce, FILE_NONCE_BYTES, "payload",
		   &stream->key);
}

static int encrypt_chunk(struct age_stream *stream, bool last, struct error *err)
{
	struct nonce nonce = nonce_for(stream->chunk_number++, last);
	crypto_aead_chacha20poly1305_ietf_encrypt(stream->chunk, NULL, stream->chunk, stream->used,
						  NULL, 0, NULL, nonce.bytes, stream->key.bytes);
	size_t count = stream->used + AGE_TAG_BYTES;
	stream->used = 0;
	return sink_write(stream->out, stream->chunk, count, err);
}

/* A full chunk is written only when more data arrives, because it may be the last chunk. */
static int write_encrypted(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct age_stream *stream = (struct age_stream *)sink;
	for (struct cursor cursor = cursor_over(bytes, count); cursor.left;) {
		if (stream->used == AGE_CHUNK_BYTES && encrypt_chunk(stream, false, err) < 0)
			return -1;
		size_t space = AGE_CHUNK_BYTES - stream->used;
		size_t taken = cursor.left < space ? cursor.left : space;
		cursor_copy(&cursor, stream->chunk + stream->used, taken);
		stream->used += taken;
	}
	return 0;
}

int age_stream_init(struct age_stream *stream, const struct age_secret *file_key, struct sink *out,
		    struct error *err)
{
	*stream = (struct age_stream){.sink.write = write_encrypted, .out = out};
	uint8_t nonce[FILE_NONCE_BYTES];
	randombytes_buf(nonce, sizeof nonce);
	derive_key(stream, file_key, nonce);
	return sink_write(out, nonce, sizeof nonce, err);
}

void age_stream_deinit(struct age_stream *stream)
{
	sodium_memzero(stream, sizeof *stream);
}

int age_stream_finish(struct age_stream *stream, struct error *err)
{
	return encrypt_chunk(stream, true, err);
}

uint64_t age_stream_bytes(uint64_t plain_bytes)
{
	uint64_t chunks = plain_bytes ? (plain_bytes - 1) / AGE_CHUNK_BYTES + 1 : 1;
	return FILE_NONCE_BYTES + plain_bytes + chunks * AGE_TAG_BYTES;
}

static bool try_decrypt(struct age_stream *stream, const struct cursor *encrypted, bool last)
{
	struct nonce nonce = nonce_for(stream->chunk_number, last);
	return crypto_aead_chacha20poly1305_ietf_decrypt(stream->chunk, NULL, NULL, encrypted->at,
							 encrypted->left, NULL, 0, nonce.bytes,
							 stream->key.bytes) == 0;
}

static int decrypt_chunk(struct age_stream *stream, const struct cursor *encrypted, bool last,
			 bool is_length_checked, struct error *err)
{
	/* Only the first chunk may be empty. */
	if (encrypted->left < AGE_TAG_BYTES + (stream->chunk_number ? 1 : 0))
		return age_error_truncated(err, "its last chunk is incomplete");
	if (try_decrypt(stream, encrypted, last))
		return 0;
	if (try_decrypt(stream, encrypted, !last))
		return last ? age_error_truncated(err, "its last chunk is missing")
			    : age_error_altered(err, "there is data after its end");
	if (last && !is_length_checked)
		return error_set(err, ERROR_MALFORMED, AGE_NEXT_COPY,
				 "the file is cut off or altered within its last chunk; it does "
				 "not state its length, so jdiag cannot tell which");
	return age_error_altered(err, "a chunk of its content fails authentication");
}

static int decrypt_next_chunk(struct age_decryptor *decryptor, struct error *err)
{
	ssize_t count = source_fill(decryptor->in, decryptor->encrypted + decryptor->buffered,
				    sizeof decryptor->encrypted - decryptor->buffered, err);
	if (count < 0)
		return -1;
	size_t buffered = decryptor->buffered + (size_t)count;
	decryptor->has_ended = buffered <= ENCRYPTED_CHUNK_BYTES;
	struct cursor encrypted = cursor_over(
		decryptor->encrypted, decryptor->has_ended ? buffered : ENCRYPTED_CHUNK_BYTES);
	if (decrypt_chunk(&decryptor->stream, &encrypted, decryptor->has_ended,
			  decryptor->is_length_checked, err) < 0)
		return -1;
	decryptor->stream.chunk_number++;
	decryptor->plain = cursor_over(decryptor->stream.chunk, encrypted.left - AGE_TAG_BYTES);
	cursor_bytes(&decryptor->plain, decryptor->skipped_bytes);
	decryptor->skipped_bytes = 0;
	decryptor->encrypted[0] = decryptor->encrypted[ENCRYPTED_CHUNK_BYTES];
	decryptor->buffered = 1;
	return 0;
}

static ssize_t read_decrypted(struct source *source, void *bytes, size_t count, struct error *err)
{
	struct age_decryptor *decryptor = (struct age_decryptor *)source;
	if (!decryptor->plain.left && !decryptor->has_ended &&
	    decrypt_next_chunk(decryptor, err) < 0)
		return -1;
	count = count < decryptor->plain.left ? count : decryptor->plain.left;
	cursor_copy(&decryptor->plain, bytes, count);
	return (ssize_t)count;
}

int age_decryptor_init(struct age_decryptor *decryptor, const struct age_secret *file_key,
		       struct source *in, struct error *err)
{
	*decryptor = (struct age_decryptor){.source = {read_decrypted}, .in = in};
	uint8_t nonce[FILE_NONCE_BYTES];
	ssize_t count = source_fill(in, nonce, sizeof nonce, err);
	if (count != sizeof nonce)
		return count < 0 ? -1 : age_error_truncated(err, "it has only its header");
	derive_key(&decryptor->stream, file_key, nonce);
	return 0;
}

uint64_t age_decryptor_seek(struct age_decryptor *decryptor, uint64_t offset)
{
	decryptor->stream.chunk_number = offset / AGE_CHUNK_BYTES;
	decryptor->skipped_bytes = offset % AGE_CHUNK_BYTES;
	return FILE_NONCE_BYTES + decryptor->stream.chunk_number * ENCRYPTED_CHUNK_BYTES;
}

void age_decryptor_deinit(struct age_decryptor *decryptor)
{
	sodium_memzero(decryptor, sizeof *decryptor);
}
