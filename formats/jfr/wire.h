/* JFR's binary encoding of numbers, strings, events and chunk headers. */
#ifndef JDIAG_FORMATS_JFR_WIRE_H
#define JDIAG_FORMATS_JFR_WIRE_H

#include <endian.h>

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/span.h"

#define JFR_MAGIC "FLR" /* with its NUL */
#define JFR_HEADER_BYTES 68
#define JFR_MAJOR 2
#define JFR_TEXT_MAX_BYTES ((size_t)64 << 20) /* once decoded; the rest is cut */

#define JFR_TYPE_METADATA 0
#define JFR_TYPE_CHECKPOINT 1

struct jfr_header {
	uint16_t major;
	uint16_t minor;
	uint64_t size;		    /* of the chunk, with this header */
	uint64_t checkpoint_offset; /* of the last checkpoint */
	uint64_t metadata_offset;
	uint64_t start_unix_ns;
	uint64_t duration_ns;
	uint64_t start_ticks;
	uint64_t ticks_per_second;
};

enum jfr_encoding {
	JFR_TEXT_NULL,
	JFR_TEXT_EMPTY,
	JFR_TEXT_POOLED,
	JFR_TEXT_UTF8,
	JFR_TEXT_CHARS,
	JFR_TEXT_LATIN1,
};

struct jfr_text {
	enum jfr_encoding encoding;
	uint64_t key; /* if it is pooled */
	struct cursor bytes;
};

/* The slow paths of jfr_take_varint and jfr_skip_varints. */
uint64_t jfr_take_long_varint(struct cursor *in);
void jfr_skip_many_varints(struct cursor *in, size_t count);

#define JFR_HIGH_BITS UINT64_C(0x8080808080808080)

/*
 * Returns the next eight bytes. Near the end of the input it returns eight continuation bytes,
 * which selects the slow path. Varint lengths defeat branch prediction, so the functions below work
 * on whole words and do not branch on the length.
 */
static inline uint64_t jfr_peek_word(const struct cursor *in)
{
	uint64_t word = JFR_HIGH_BITS;
	if (in->left >= sizeof word)
		memcpy(&word, in->at, sizeof word);
	return le64toh(word);
}

/* Seven bits per byte, least significant first. A ninth byte has eight bits. */
static inline uint64_t jfr_take_varint(struct cursor *in)
{
	uint64_t word = jfr_peek_word(in), ends = ~word & JFR_HIGH_BITS;
	if (!ends) {
		struct cursor copy = *in; /* so that the caller's can stay in registers */
		word = jfr_take_long_varint(&copy);
		*in = copy;
		return word;
	}
	size_t count = (size_t)__builtin_ctzll(ends) / 8 + 1;
	in->at += count;
	in->left -= count;
	word &= (ends ^ (ends - 1)) & ~JFR_HIGH_BITS;
	word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
	word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
	return (word & 0x0fffffffU) | (word >> 32) << 28;
}

/*
 * The length of a list. Each element takes at least one byte, so a larger count fails the cursor.
 */
size_t jfr_take_count(struct cursor *in);

static inline void jfr_skip_varints(struct cursor *in, size_t count)
{
	uint64_t ends = ~jfr_peek_word(in) & JFR_HIGH_BITS;
	for (size_t i = 1; i < count && ends; i++)
		ends &= ends - 1;
	if (count && ends) {
		cursor_bytes(in, (size_t)__builtin_ctzll(ends) / 8 + 1);
	} else if (count) {
		struct cursor copy = *in;
		jfr_skip_many_varints(&copy, count);
		*in = copy;
	}
}

struct jfr_text jfr_take_text(struct cursor *in);

/* As UTF-8, perhaps Java's modified kind; it may be in `scratch`. Empty for a pooled text. */
struct span jfr_text_decode(struct jfr_text text, struct buffer *scratch);

/* Steps over an event and returns what follows its type. */
struct cursor jfr_take_event(struct cursor *in, uint64_t *type);

struct jfr_header jfr_take_header(struct cursor *in);

void jfr_append_varint(struct buffer *out, uint64_t value);
void jfr_append_text(struct buffer *out, const char *text);

/* Moves `body`, which begins with the type, and any failure of it into `out` as one event. */
void jfr_append_event(struct buffer *out, struct buffer *body);

/* Appends the size field of an event whose body the caller writes separately. */
void jfr_append_event_size(struct buffer *out, size_t body_bytes);

/* Begins the body of a chunk's only checkpoint; `pool_count` pools are to follow. */
void jfr_begin_checkpoint(struct buffer *body, uint64_t ticks, uint32_t pool_count);

void jfr_append_header(struct buffer *out, const struct jfr_header *header);

#endif
