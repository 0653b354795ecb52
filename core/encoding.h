/*
 * Converts a text file to UTF-8, with libunistring. The file is UTF-8 or UTF-16, with or without a
 * byte order mark. Every reader of text files calls this module, and no other code detects
 * encodings.
 */
#ifndef JDIAG_CORE_ENCODING_H
#define JDIAG_CORE_ENCODING_H

#include "core/buffer.h"

#define ENCODING_UTF8_BOM "\xef\xbb\xbf"

/* UTF-16 without a byte order mark is recognised only if its first two characters are ASCII. */
bool encoding_is_utf16(const void *bytes, size_t count);

/* Appends a file's text as UTF-8, without the byte order mark: at most twice `count` bytes. */
void encoding_append_utf8(struct buffer *out, const void *bytes, size_t count);

/* For a file that is read in blocks. It starts zeroed. */
struct encoding_state {
	bool has_begun;
	bool is_utf16;
	bool is_big_endian;
};

/* The same for one block. Only the last may have an odd size; a split surrogate pair is lost. */
void encoding_append_block(struct encoding_state *state, struct buffer *out, const void *bytes,
			   size_t count);

/* Appends UTF-16 as UTF-8. An unpaired surrogate becomes U+FFFD; an odd last byte is ignored. */
void encoding_append_utf16(struct buffer *out, const void *bytes, size_t count, bool is_big_endian);

/* Replaces each byte that is not valid UTF-8 with '?', in place. */
void encoding_replace_invalid(struct buffer *text);

#endif
