#include "formats/jfr/schema.h"

static const struct {
	const char *name;
	enum jfr_form form;
} primitives[] = {
	{"boolean", JFR_FORM_BYTE},	     {"byte", JFR_FORM_BYTE},
	{"short", JFR_FORM_VARINT},	     {"int", JFR_FORM_VARINT},
	{"long", JFR_FORM_VARINT},	     {"char", JFR_FORM_CHAR},
	{"float", JFR_FORM_FLOAT},	     {"double", JFR_FORM_DOUBLE},
	{"java.lang.String", JFR_FORM_TEXT},
};

int jfr_error_damaged(struct error *err, const char *what)
{
	return error_set(err, ERROR_MALFORMED, "copy the file again, as binary",
			 "the JFR recording is damaged: %s does not parse", what);
}

int jfr_error_too_many(struct error *err, const char *things, uint32_t limit)
{
	return error_set(err, ERROR_LIMIT, "record with a smaller maxchunksize, or fewer events",
			 "a chunk of the recording has more %s than the limit of %u", things,
			 limit);
}

struct jfr_type *jfr_schema_find(const struct jfr_schema *schema, uint64_t id)
{
	struct jfr_type *cached = schema->cache[id % JFR_TYPE_CACHE_SLOTS];
	return cached && cached->id == id
		       ? cached
		       : table_row(&schema->types, table_find(&schema->types, &id));
}

struct jfr_type *jfr_schema_named(const struct jfr_schema *schema, const char *name)
{
	struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++)
		if (strcmp(type->name, name) == 0)
			break;
	return type;
}

static bool read_id(const struct jfr_tree *tree, uint32_t element, const char *key, uint64_t *id)
{
	struct span text = span_of(jfr_tree_get(tree, element, key));
	return span_take_number(&text, 10, id) && span_is_empty(text);
}

struct jfr_type *jfr_schema_referred(const struct jfr_schema *schema, uint32_t element,
				     const char *key)
{
	uint64_t id;
	return read_id(&schema->tree, element, key, &id) ? jfr_schema_find(schema, id) : NULL;
}

static bool declare_type(struct jfr_schema *schema, uint32_t element)
{
	struct jfr_type type = {.name = jfr_tree_get(&schema->tree, element, "name"),
				.index = schema->types.count,
				.element = element};
	for (size_t i = 0; i < COUNT_OF(primitives); i++)
		if (strcmp(primitives[i].name, type.name) == 0)
			type.form = primitives[i].form;
	type.varint_count = type.form == JFR_FORM_VARINT || type.form == JFR_FORM_CHAR;
	type.nesting = type.form != JFR_FORM_STRUCT;
	return read_id(&schema->tree, element, "id", &type.id) &&
	       table_intern(&schema->types, &type) == type.index;
}

static bool declare_field(struct jfr_schema *schema, uint32_t element, struct jfr_type *owner)
{
	const struct jfr_tree *tree = &schema->tree;
	struct jfr_field field = {
		.name = jfr_tree_get(tree, element, "name"),
		.type = jfr_schema_referred(schema, element, "class"),
		.is_pooled = strcmp(jfr_tree_get(tree, element, "constantPool"), "true") == 0,
		.is_array = strcmp(jfr_tree_get(tree, element, "dimension"), "1") == 0,
		.element = element,
	};
	owner->field_count++;
	return field.type && table_append(&schema->fields, &field) != TABLE_NONE;
}

/* Types first, since a field may be of one that comes later. */
static bool declare_all(struct jfr_schema *schema)
{
	const struct jfr_tree *tree = &schema->tree;
	const struct jfr_element *row;
	for (uint32_t i = 0; (row = table_row(&tree->elements, i)); i++)
		if (jfr_tree_is(tree, i, "class") &&
		    (!jfr_tree_is(tree, row->parent, "metadata") || !declare_type(schema, i)))
			return false;

	struct jfr_type *owner = NULL;
	for (uint32_t i = 0, next = 0; (row = table_row(&tree->elements, i)); i++) {
		if (jfr_tree_is(tree, i, "class"))
			owner = table_row(&schema->types, next++);
		else if (jfr_tree_is(tree, i, "field") &&
			 (!owner || owner->element != row->parent || owner->form ||
			  !declare_field(schema, i, owner)))
			return false;
	}
	for (uint32_t i = 0, first = 0; (owner = table_row(&schema->types, i)); i++) {
		owner->fields = table_row(&schema->fields, first);
		first += owner->field_count;
		schema->cache[owner->id % JFR_TYPE_CACHE_SLOTS] = owner;
	}
	return true;
}

/*
 * A type gets its nesting level in the round after all its fields' types have theirs. A type that
 * contains itself or an empty struct never gets one.
 */
static void compute_nesting(struct jfr_type *type, uint32_t round)
{
	uint64_t varints = 0;
	bool is_flat = true;
	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct jfr_field *field = &type->fields[i];
		const struct jfr_type *part = field->type;
		if (!field->is_pooled && (!part->nesting || part->nesting >= round ||
					  (!part->form && !part->field_count)))
			return;
		is_flat &= !field->is_array && (field->is_pooled || part->varint_count);
		varints += field->is_pooled ? 1 : part->varint_count;
	}
	type->nesting = round;
	type->varint_count = is_flat && varints <= UINT16_MAX ? (uint32_t)varints : 0;
}

static bool compute_all_nesting(struct jfr_schema *schema)
{
	bool is_complete = false;
	for (uint32_t round = 2; !is_complete && round <= JFR_MAX_NESTING + 1; round++) {
		struct jfr_type *type;
		is_complete = true;
		for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++) {
			if (!type->nesting)
				compute_nesting(type, round);
			is_complete &= type->nesting > 0;
		}
	}
	return is_complete;
}

int jfr_schema_init(struct jfr_schema *schema, struct cursor body, struct error *err)
{
	*schema = (struct jfr_schema){
		.types = table_of(sizeof(struct jfr_type), sizeof(uint64_t), JFR_MAX_TYPES),
		.fields = table_of(sizeof(struct jfr_field), 0, JFR_MAX_ELEMENTS),
	};
	jfr_tree_init(&schema->tree);
	jfr_tree_take(&schema->tree, &body);
	if (jfr_tree_has_overflowed(&schema->tree))
		return jfr_error_too_many(err, "entries in its metadata", JFR_MAX_ELEMENTS);
	if (body.failed || !declare_all(schema))
		return schema->types.overflow ? jfr_error_too_many(err, "types", JFR_MAX_TYPES)
					      : jfr_error_damaged(err, "its metadata");
	if (!compute_all_nesting(schema))
		return jfr_error_too_many(err, "levels of types within types", JFR_MAX_NESTING);
	schema->string = jfr_schema_named(schema, "java.lang.String");
	return 0;
}

void jfr_schema_deinit(struct jfr_schema *schema)
{
	jfr_tree_deinit(&schema->tree);
	table_deinit(&schema->types);
	table_deinit(&schema->fields);
}

/* These two call each other JFR_MAX_NESTING deep at most. */
// NOLINTNEXTLINE(misc-no-recursion)
void jfr_skip_value(const struct jfr_type *type, struct cursor *in)
{
	if (type->varint_count)
		jfr_skip_varints(in, type->varint_count);
	else if (type->form == JFR_FORM_TEXT)
		jfr_take_text(in);
	else if (type->form == JFR_FORM_BYTE)
		cursor_bytes(in, 1);
	else if (type->form != JFR_FORM_STRUCT)
		cursor_bytes(in, type->form == JFR_FORM_FLOAT ? sizeof(float) : sizeof(double));
	else
		for (uint32_t i = 0; i < type->field_count && !in->failed; i++)
			jfr_skip_field(&type->fields[i], in);
}

// NOLINTNEXTLINE(misc-no-recursion)
void jfr_skip_field(const struct jfr_field *field, struct cursor *in)
{
	size_t count = field->is_array ? jfr_take_count(in) : 1;
	if (field->is_pooled || field->type->varint_count)
		jfr_skip_varints(in, count * (field->is_pooled ? 1 : field->type->varint_count));
	else
		for (; count && !in->failed; count--)
			jfr_skip_value(field->type, in);
}
