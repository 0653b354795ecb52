#include "formats/jfr/chunk.h"

struct cursor jfr_chunk_from(const struct jfr_chunk *chunk, size_t offset)
{
	struct cursor rest = chunk->bytes;
	cursor_bytes(&rest, offset);
	return rest;
}

/* A key can be repeated, as for threads. Like the JDK's reader, this uses the first. */
static void index_pool(struct jfr_chunk *chunk, struct cursor *in)
{
	const struct jfr_type *type = jfr_schema_find(&chunk->schema, jfr_take_varint(in));
	size_t count = jfr_take_count(in);
	if (!type && count)
		cursor_fail(in);
	for (; type && count && !in->failed && !chunk->constants.overflow; count--) {
		struct jfr_constant constant = {.key = jfr_take_varint(in), .type = type->index};
		constant.offset = (uint32_t)(in->at - chunk->bytes.at);
		jfr_skip_value(type, in);
		constant.size = (uint32_t)(in->at - chunk->bytes.at) - constant.offset;
		table_intern(&chunk->constants, &constant);
	}
}

static int index_checkpoint(struct jfr_chunk *chunk, struct cursor body, struct error *err)
{
	jfr_skip_varints(&body, 3);
	cursor_bytes(&body, 1);
	for (size_t pools = jfr_take_count(&body); pools && !body.failed; pools--) {
		index_pool(chunk, &body);
		if (chunk->constants.overflow)
			return jfr_error_too_many(err, "constants", JFR_MAX_CONSTANTS);
	}
	return body.failed || body.left ? jfr_error_damaged(err, "a constant pool") : 0;
}

static int index_events(struct jfr_chunk *chunk, struct error *err)
{
	bool has_checkpoint = false;
	for (struct cursor rest = jfr_chunk_from(chunk, JFR_HEADER_BYTES); rest.left;) {
		uint64_t id, offset = chunk->bytes.left - rest.left;
		struct cursor body = jfr_take_event(&rest, &id);
		if (rest.failed)
			return jfr_error_damaged(err, "the size of an event");
		struct jfr_type *type = jfr_schema_find(&chunk->schema, id);
		if (id == JFR_TYPE_CHECKPOINT && index_checkpoint(chunk, body, err) < 0)
			return -1;
		if (type && id > JFR_TYPE_CHECKPOINT)
			type->event_count++;
		has_checkpoint |=
			id == JFR_TYPE_CHECKPOINT && offset == chunk->header.checkpoint_offset;
	}
	return has_checkpoint ? 0 : jfr_error_damaged(err, "its last constant pool");
}

int jfr_chunk_init(struct jfr_chunk *chunk, const uint8_t *bytes, size_t count, struct error *err)
{
	*chunk = (struct jfr_chunk){
		.bytes = cursor_over(bytes, count),
		.constants = table_of(sizeof(struct jfr_constant),
				      offsetof(struct jfr_constant, offset), JFR_MAX_CONSTANTS),
	};
	struct cursor in = chunk->bytes;
	chunk->header = jfr_take_header(&in);
	if (in.failed || !chunk->header.ticks_per_second)
		return jfr_error_damaged(err, "the header of a chunk");

	uint64_t id;
	in = jfr_chunk_from(chunk, chunk->header.metadata_offset);
	struct cursor metadata = jfr_take_event(&in, &id);
	if (in.failed || id != JFR_TYPE_METADATA)
		return jfr_error_damaged(err, "its metadata");
	return jfr_schema_init(&chunk->schema, metadata, err) < 0 ? -1 : index_events(chunk, err);
}

void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
	jfr_schema_deinit(&chunk->schema);
	table_deinit(&chunk->constants);
}

struct jfr_type *jfr_chunk_next(const struct jfr_chunk *chunk, struct cursor *rest,
				struct cursor *body)
{
	while (rest->left) {
		uint64_t id;
		*body = jfr_take_event(rest, &id);
		struct jfr_type *type = jfr_schema_find(&chunk->schema, id);
		if (type && id > JFR_TYPE_CHECKPOINT)
			return type;
	}
	return NULL;
}

struct jfr_text jfr_chunk_take_text(const struct jfr_chunk *chunk, struct cursor *in)
{
	struct jfr_text text = jfr_take_text(in);
	if (text.encoding != JFR_TEXT_POOLED)
		return text;
	const struct jfr_constant *constant =
		jfr_chunk_constant(chunk, chunk->schema.string, text.key);
	if (constant) {
		struct cursor pooled = jfr_chunk_from(chunk, constant->offset);
		text = jfr_take_text(&pooled);
	}
	text.encoding = text.encoding == JFR_TEXT_POOLED ? JFR_TEXT_NULL : text.encoding;
	return text;
}
