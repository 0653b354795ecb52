#include "formats/jfr/wire.h"

#include "core/text.h"

#define VARINT_MAX_BYTES 9
#define FEATURE_COMPRESSED_INTEGERS 1
#define CHECKPOINT_FLUSH 1

uint64_t jfr_take_long_varint(struct cursor *in)
{
	uint64_t value = 0;
	for (size_t i = 0; i < in->left; i++) {
		uint64_t byte = in->at[i];
		bool is_last = byte < 0x80 || i == VARINT_MAX_BYTES - 1;
		value |= (is_last ? byte : byte & 0x7f) << 7 * i;
		if (is_last) {
			in->at += i + 1;
			in->left -= i + 1;
			return value;
		}
	}
	cursor_fail(in);
	return 0;
}

size_t jfr_take_count(struct cursor *in)
{
	uint64_t count = jfr_take_varint(in);
	if (count <= in->left)
		return count;
	cursor_fail(in);
	return 0;
}

/* Most of a recording is stack frames that are never used, so this skips eight bytes at a time. */
void jfr_skip_many_varints(struct cursor *in, size_t count)
{
	struct cursor rest = *in;
	while (count >= sizeof(uint64_t) && rest.left >= VARINT_MAX_BYTES) {
		uint64_t ends = ~jfr_peek_word(&rest) & JFR_HIGH_BITS;
		size_t bytes = ends ? 8 - (size_t)__builtin_clzll(ends) / 8 : VARINT_MAX_BYTES;
		count -= ends ? (ends >> 7) * (JFR_HIGH_BITS >> 7) >> 56 : 1;
		rest.at += bytes;
		rest.left -= bytes;
	}
	*in = rest;
	for (; count && !in->failed; count--)
		jfr_take_varint(in);
}

struct jfr_text jfr_take_text(struct cursor *in)
{
	uint64_t encoding = cursor_le(in, 1);
	struct jfr_text text = {(enum jfr_encoding)encoding, 0, cursor_over(NULL, 0)};
	if (encoding == JFR_TEXT_POOLED) {
		text.key = jfr_take_varint(in);
	} else if (encoding == JFR_TEXT_UTF8 || encoding == JFR_TEXT_LATIN1) {
		text.bytes = cursor_split(in, jfr_take_count(in));
	} else if (encoding == JFR_TEXT_CHARS) {
		size_t count = jfr_take_count(in);
		const uint8_t *start = in->at;
		jfr_skip_varints(in, count);
		text.bytes = cursor_over(start, (size_t)(in->at - start));
	} else if (encoding > JFR_TEXT_LATIN1) {
		cursor_fail(in);
	}
	return text;
}

struct span jfr_text_decode(struct jfr_text text, struct buffer *scratch)
{
	if (text.encoding != JFR_TEXT_CHARS && text.encoding != JFR_TEXT_LATIN1)
		return span_over(text.bytes.at, text.bytes.left);
	buffer_truncate(scratch, 0);
	while (text.bytes.left && scratch->length < JFR_TEXT_MAX_BYTES) {
		if (text.encoding == JFR_TEXT_LATIN1) {
			text_append_character(scratch, (uint32_t)cursor_le(&text.bytes, 1));
			continue;
		}
		uint16_t unit = (uint16_t)jfr_take_varint(&text.bytes);
		struct cursor after_next = text.bytes;
		if (text_append_utf16(scratch, unit, (uint16_t)jfr_take_varint(&after_next)) == 2)
			text.bytes = after_next;
	}
	return span_over(buffer_text(scratch), scratch->length);
}

struct cursor jfr_take_event(struct cursor *in, uint64_t *type)
{
	size_t before = in->left;
	uint64_t size = jfr_take_varint(in);
	*type = jfr_take_varint(in);
	return cursor_split(in, size - (before - in->left));
}

struct jfr_header jfr_take_header(struct cursor *in)
{
	struct jfr_header header;
	cursor_bytes(in, sizeof JFR_MAGIC);
	header.major = (uint16_t)cursor_be(in, 2);
	header.minor = (uint16_t)cursor_be(in, 2);
	uint64_t *const numbers[] = {&header.size,
				     &header.checkpoint_offset,
				     &header.metadata_offset,
				     &header.start_unix_ns,
				     &header.duration_ns,
				     &header.start_ticks,
				     &header.ticks_per_second};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*numbers[i] = cursor_be(in, 8);
	cursor_bytes(in, 4);
	return header;
}

void jfr_append_header(struct buffer *out, const struct jfr_header *header)
{
	buffer_append(out, JFR_MAGIC, sizeof JFR_MAGIC);
	buffer_append_be(out, header->major, 2);
	buffer_append_be(out, header->minor, 2);
	const uint64_t numbers[] = {header->size,
				    header->checkpoint_offset,
				    header->metadata_offset,
				    header->start_unix_ns,
				    header->duration_ns,
				    header->start_ticks,
				    header->ticks_per_second};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		buffer_append_be(out, numbers[i], 8);
	buffer_append_be(out, FEATURE_COMPRESSED_INTEGERS, 4);
}

static size_t encode_varint(uint64_t value, uint8_t bytes[VARINT_MAX_BYTES])
{
	size_t count = 0;
	for (; value >= 0x80 && count < VARINT_MAX_BYTES - 1; value >>= 7)
		bytes[count++] = (uint8_t)(value | 0x80);
	bytes[count] = (uint8_t)value;
	return count + 1;
}

void jfr_append_varint(struct buffer *out, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_BYTES];
	buffer_append(out, bytes, encode_varint(value, bytes));
}

void jfr_append_text(struct buffer *out, const char *text)
{
	buffer_append_byte(out, *text ? JFR_TEXT_UTF8 : JFR_TEXT_EMPTY);
	if (*text)
		jfr_append_varint(out, strlen(text));
	buffer_append_text(out, text);
}

void jfr_append_event_size(struct buffer *out, size_t body_bytes)
{
	/* The size counts its own bytes. */
	uint8_t bytes[VARINT_MAX_BYTES];
	size_t width = 1;
	while (encode_varint(body_bytes + width, bytes) > width)
		width++;
	buffer_append(out, bytes, width);
}

void jfr_append_event(struct buffer *out, struct buffer *body)
{
	jfr_append_event_size(out, body->length);
	buffer_append(out, body->data, body->length);
	buffer_propagate_failure(out, body);
	buffer_truncate(body, 0);
}

void jfr_begin_checkpoint(struct buffer *body, uint64_t ticks, uint32_t pool_count)
{
	/* After the time: a duration, and the distance to the checkpoint before. */
	const uint64_t numbers[] = {JFR_TYPE_CHECKPOINT, ticks, 0, 0, CHECKPOINT_FLUSH, pool_count};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		jfr_append_varint(body, numbers[i]);
}
