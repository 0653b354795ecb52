#include "formats/jfr/record.h"

#include <math.h>

void record_take(struct record *record, const struct jfr_chunk *chunk, const struct jfr_type *type,
		 struct cursor *in)
{
	for (uint32_t i = 0; i < type->field_count && !in->failed; i++) {
		if (i < RECORD_MAX_FIELDS)
			record->starts[i] = in->at;
		jfr_skip_field(&type->fields[i], in);
	}
	record->chunk = chunk;
	record->type = in->failed ? NULL : type;
}

static const struct jfr_type *type_of(const struct jfr_chunk *chunk,
				      const struct jfr_constant *constant)
{
	return table_row(&chunk->schema.types, constant->type);
}

void record_open(struct record *record, const struct jfr_chunk *chunk,
		 const struct jfr_constant *constant)
{
	record->chunk = chunk;
	record->type = constant ? type_of(chunk, constant) : NULL;
	if (!constant)
		return;

	/*
	 * Constants are already validated, so the last field need not be read. In a stack trace it
	 * is long.
	 */
	struct cursor in = jfr_chunk_from(chunk, constant->offset);
	for (uint32_t i = 0; i < record->type->field_count && i < RECORD_MAX_FIELDS; i++) {
		if (i)
			jfr_skip_field(&record->type->fields[i - 1], &in);
		record->starts[i] = in.at;
	}
}

const struct jfr_field *record_find(const struct record *record, const char *name,
				    struct cursor *at)
{
	const struct jfr_type *type = record->type;
	for (uint32_t i = 0; type && i < type->field_count && i < RECORD_MAX_FIELDS; i++) {
		if (*type->fields[i].name == *name && strcmp(type->fields[i].name, name) == 0) {
			*at = jfr_chunk_from(record->chunk,
					     (size_t)(record->starts[i] - record->chunk->bytes.at));
			return &type->fields[i];
		}
	}
	return NULL;
}

/* Also returns JFR_FORM_STRUCT for an array, a reference or an absent field. */
static enum jfr_form form_of(const struct jfr_field *field)
{
	return field && !field->is_array && !field->is_pooled ? field->type->form : JFR_FORM_STRUCT;
}

int64_t record_number(const struct record *record, const char *name)
{
	struct cursor at;
	enum jfr_form form = form_of(record_find(record, name, &at));
	if (form == JFR_FORM_BYTE)
		return (int64_t)cursor_le(&at, 1);
	return form == JFR_FORM_VARINT ? (int64_t)jfr_take_varint(&at) : 0;
}

double record_amount(const struct record *record, const char *name)
{
	struct cursor at;
	if (form_of(record_find(record, name, &at)) != JFR_FORM_FLOAT) {
		int64_t number = record_number(record, name);
		return number > 0 ? (double)number : 0;
	}
	uint32_t bits = (uint32_t)cursor_be(&at, sizeof bits);
	float value;
	memcpy(&value, &bits, sizeof value);
	return isfinite(value) && value > 0 ? value : 0;
}

struct jfr_constant *record_constant(const struct record *record, const char *name)
{
	struct cursor at;
	const struct jfr_field *field = record_find(record, name, &at);
	return field && field->is_pooled && !field->is_array
		       ? jfr_chunk_constant(record->chunk, field->type, jfr_take_varint(&at))
		       : NULL;
}

void record_part(const struct record *record, const char *name, struct record *part)
{
	struct cursor at;
	const struct jfr_field *field = record_find(record, name, &at);
	part->type = NULL;
	if (field && !field->is_pooled && !field->is_array)
		record_take(part, record->chunk, field->type, &at);
}

struct span constant_text(const struct jfr_chunk *chunk, const struct jfr_constant *constant,
			  struct buffer *scratch)
{
	const struct jfr_type *type = constant ? type_of(chunk, constant) : NULL;
	if (!type || (type->field_count ? form_of(type->fields) : type->form) != JFR_FORM_TEXT)
		return span_of("");
	struct cursor at = jfr_chunk_from(chunk, constant->offset);
	return jfr_text_decode(jfr_chunk_take_text(chunk, &at), scratch);
}

struct span record_text(const struct record *record, const char *name, struct buffer *scratch)
{
	struct cursor at;
	if (form_of(record_find(record, name, &at)) == JFR_FORM_TEXT)
		return jfr_text_decode(jfr_chunk_take_text(record->chunk, &at), scratch);
	return constant_text(record->chunk, record_constant(record, name), scratch);
}
