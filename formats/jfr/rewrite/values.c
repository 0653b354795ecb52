/* Events and constants, field by field. */
#include "formats/jfr/rewrite/rewriter.h"

/* From here on a number in an unknown event might be an account's, or an amount. */
#define SMALL_NUMBERS 1000

#define KIND_BITS 5
_Static_assert(TEXT_KIND_COUNT <= 1 << KIND_BITS, "a constant's note has a bit for each kind");

/*
 * One symbol can be a class's name and a module's path, and then becomes two. Readers carry
 * constants over from chunk to chunk by their keys, so a key must depend on nothing else.
 */
static uint64_t key_for(const struct jfr_constant *constant, uint32_t kind)
{
	return kind ? constant->key << KIND_BITS | kind : constant->key;
}

static void visit_reference(struct rewriter *rewriter, const struct jfr_field *field, uint64_t key)
{
	uint32_t kind = field->type->user_data & TYPE_SYMBOL ? field->user_data & FIELD_KIND : 0;
	if (rewriter->capture && !kind) {
		jfr_append_varint(rewriter->out, key);
		return;
	}
	struct jfr_constant *constant = jfr_chunk_constant(rewriter->chunk, field->type, key);
	if (rewriter->capture) {
		jfr_append_varint(rewriter->out, constant ? key_for(constant, kind) : 0);
	} else if (constant && !(constant->user_data & 1U << kind)) {
		constant->user_data |= 1U << kind;
		uint32_t index = (uint32_t)(constant -
					    (struct jfr_constant *)rewriter->chunk->constants.rows);
		table_append(&rewriter->kept,
			     &(struct kept_constant){index, field->type->index, kind, 0});
	}
}

bool strings_exceed_limit(const struct rewriter *rewriter)
{
	return rewriter->text_bytes > (uint64_t)REWRITE_MAX_EXPANSION * rewriter->chunk->bytes.left;
}

/* A pooled string is written in place, since the pool has no kinds. */
static void visit_text(struct rewriter *rewriter, uint32_t kind, struct cursor *in)
{
	if (strings_exceed_limit(rewriter)) {
		cursor_fail(in);
		return;
	}
	struct jfr_text text = jfr_chunk_take_text(rewriter->chunk, in);
	rewriter->text_bytes += rewriter->capture ? 0 : text.bytes.left;
	const char *redacted =
		visit_string(rewriter, kind, jfr_text_decode(text, &rewriter->scratch));
	if (redacted && text.encoding == JFR_TEXT_NULL)
		buffer_append_byte(rewriter->out, JFR_TEXT_NULL);
	else if (redacted)
		jfr_append_text(rewriter->out, redacted);
}

/* Arrays of numbers and single characters may be text by other means. */
static bool is_harmless(const struct jfr_field *field, struct cursor value)
{
	enum jfr_form form = field->type->form;
	return !field->is_array &&
	       (form == JFR_FORM_BYTE ||
		(form == JFR_FORM_VARINT && jfr_take_varint(&value) < SMALL_NUMBERS));
}

static void visit_number(struct rewriter *rewriter, const struct jfr_field *field,
			 struct cursor *in)
{
	static const uint8_t zeros[sizeof(double)];
	struct cursor value = *in;
	jfr_skip_value(field->type, in);
	if (!rewriter->capture)
		return;
	size_t count = value.left - in->left;
	if (field->user_data & FIELD_KEEPS_NUMBERS || is_harmless(field, value) ||
	    !capture_redaction(rewriter->capture)->applied)
		buffer_append(rewriter->out, value.at, count);
	else
		buffer_append(rewriter->out, zeros, field->type->varint_count ? 1 : count);
}

/* Nearly all of a recording is arrays of frames, which refer to the same few constants. */
static void collect_references(struct rewriter *rewriter, const struct jfr_type *type, size_t count,
			       struct cursor *in)
{
	const struct jfr_field *end = type->fields + type->field_count;
	for (; count && !in->failed; count--) {
		for (const struct jfr_field *field = type->fields; field < end; field++) {
			uint64_t key = jfr_take_varint(in);
			if (!field->is_pooled)
				continue;
			struct recent_reference *recent =
				&rewriter->recent[((key + (uintptr_t)field) * 0x9e3779b97f4a7c15U >>
						   40) %
						  RECENT_COUNT];
			if (recent->key != key || recent->field != field)
				visit_reference(rewriter, field, key);
			*recent = (struct recent_reference){key, field};
		}
	}
}

/* This and visit_value call each other JFR_MAX_NESTING deep at most. */
// NOLINTNEXTLINE(misc-no-recursion)
static void visit_field(struct rewriter *rewriter, const struct jfr_field *field, struct cursor *in)
{
	size_t count = field->is_array ? jfr_take_count(in) : 1;
	if (field->is_array && rewriter->capture)
		jfr_append_varint(rewriter->out, count);
	const struct jfr_type *type = field->type;
	if (!rewriter->capture && !field->is_pooled && type->field_count &&
	    type->varint_count == type->field_count && type->nesting == 2) {
		collect_references(rewriter, type, count, in);
		return;
	}
	for (; count && !in->failed; count--) {
		if (field->is_pooled)
			visit_reference(rewriter, field, jfr_take_varint(in));
		else if (field->type->form == JFR_FORM_STRUCT)
			visit_value(rewriter, field->type, in);
		else if (field->type->form == JFR_FORM_TEXT)
			visit_text(rewriter, field->user_data & FIELD_KIND, in);
		else
			visit_number(rewriter, field, in);
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
void visit_value(struct rewriter *rewriter, const struct jfr_type *type, struct cursor *in)
{
	if (rewriter->capture && type->user_data & TYPE_VERBATIM) {
		struct cursor value = *in;
		jfr_skip_value(type, in);
		buffer_append(rewriter->out, value.at, value.left - in->left);
		return;
	}
	for (uint32_t i = 0; i < type->field_count && !in->failed; i++)
		visit_field(rewriter, &type->fields[i], in);
}

void visit_constant(struct rewriter *rewriter, struct kept_constant kept)
{
	const struct jfr_chunk *chunk = rewriter->chunk;
	const struct jfr_constant *constant = table_row(&chunk->constants, kept.constant);
	struct jfr_type *type = table_row(&chunk->schema.types, kept.type);
	if (!constant || !type)
		return;
	struct cursor in = jfr_chunk_from(chunk, constant->offset);
	if (rewriter->capture)
		jfr_append_varint(rewriter->out, key_for(constant, kept.kind));
	if (kept.kind)
		visit_text(rewriter, kept.kind, &in);
	else if (rewriter->capture && type->user_data & TYPE_VERBATIM)
		buffer_append(rewriter->out, in.at, constant->size);
	else
		visit_field(rewriter,
			    &(struct jfr_field){.type = type, .user_data = STRING_EVENT_TEXT}, &in);
}
