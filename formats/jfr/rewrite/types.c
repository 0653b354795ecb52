/* What the allow-list makes of a chunk's types, and the metadata that is written for them. */
#include "core/model/java_names.h"
#include "core/text.h"
#include "formats/jfr/rewrite/rewriter.h"

/* What may be said of an application's field, and in which words. Its labels are free text. */
static const char *const measures[] = {"jdk.jfr.Timespan", "jdk.jfr.DataAmount",
				       "jdk.jfr.Percentage"};
static const char *const other_annotations[] = {"jdk.jfr.Timestamp", "jdk.jfr.Unsigned"};
static const char *const units[] = {"",
				    "BITS",
				    "BYTES",
				    "MICROSECONDS",
				    "MILLISECONDS",
				    "MILLISECONDS_SINCE_EPOCH",
				    "NANOSECONDS",
				    "SECONDS",
				    "TICKS"};
static const char *const super_types[] = {"jdk.jfr.Event", "java.lang.annotation.Annotation",
					  "jdk.jfr.SettingControl"};
static const char *const common_fields[] = {"startTime", "duration", "eventThread", "stackTrace"};

static bool is_one_of(const char *text, const char *const *texts, size_t count)
{
	return span_is_one_of(span_of(text), texts, count);
}

/* The name of the annotation's type, or "" if the element is none. */
static const char *annotation_at(const struct jfr_schema *schema, uint32_t element)
{
	const struct jfr_type *type = jfr_tree_is(&schema->tree, element, "annotation")
					      ? jfr_schema_referred(schema, element, "class")
					      : NULL;
	return type ? type->name : "";
}

/* Whether `at`, which follows one that is, is within the element too. */
static bool is_within(const struct jfr_tree *tree, uint32_t element, uint32_t at)
{
	const struct jfr_element *row = table_row(&tree->elements, at);
	return row && row->parent != TABLE_NONE && row->parent >= element;
}

static bool is_a_measure(const struct jfr_schema *schema, const struct jfr_field *field)
{
	for (uint32_t at = field->element + 1; is_within(&schema->tree, field->element, at); at++)
		if (is_one_of(annotation_at(schema, at), measures, COUNT_OF(measures)))
			return true;
	return strcmp(field->name, "startTime") == 0;
}

static bool is_symbol(const struct jfr_type *type)
{
	if (strcmp(type->name, "jdk.types.Symbol") != 0 || type->field_count != 1)
		return type->form == JFR_FORM_TEXT;
	const struct jfr_field *only = type->fields;
	return only->type->form == JFR_FORM_TEXT && !only->is_pooled && !only->is_array;
}

static void classify_type(const struct jfr_schema *schema, struct jfr_type *type)
{
	struct jfr_allowlist_entry entry = jfr_allowlist_find(type->name);
	if (entry.action == JFR_TYPE_DROPPED)
		type->user_data |= TYPE_DROPPED;
	if (entry.action != JFR_TYPE_UNLISTED || type->form ||
	    text_starts_with(type->name, "jdk.jfr.") ||
	    text_starts_with(type->name, "jdk.settings.") ||
	    text_starts_with(type->name, "jdk.types."))
		type->user_data |= TYPE_DESCRIBED;
	if (is_symbol(type))
		type->user_data |= TYPE_SYMBOL;
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct jfr_field *field = &type->fields[i];
		field->user_data = jfr_allowlist_text_kind(&entry, field->name);
		if (!field->is_array && (jfr_allowlist_keeps_number(&entry, field->name) ||
					 is_a_measure(schema, field)))
			field->user_data |= FIELD_KEEPS_NUMBERS;
	}
}

static bool is_verbatim(const struct jfr_field *field)
{
	if (field->type->user_data & TYPE_SYMBOL)
		return false;
	return field->is_pooled || (field->type->form ? field->user_data & FIELD_KEEPS_NUMBERS
						      : field->type->user_data & TYPE_VERBATIM);
}

void classify_types(struct jfr_schema *schema)
{
	struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++)
		classify_type(schema, type);
	for (uint32_t nesting = 2; nesting <= JFR_MAX_NESTING + 1; nesting++) {
		for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++) {
			bool all = type->nesting == nesting;
			for (uint32_t k = 0; all && k < type->field_count; k++)
				all = is_verbatim(&type->fields[k]);
			type->user_data |= all ? TYPE_VERBATIM : 0;
		}
	}
}

/* Sets the name of the newest element; one that the gate drops still needs some. */
static void visit_name(struct rewriter *rewriter, struct jfr_tree *tree, enum string_kind kind,
		       const char *name, uint32_t number)
{
	AUTO_BUFFER struct buffer spelled = {0};
	java_swap_separators(&spelled, name, strlen(name));
	const char *redacted = visit_string(rewriter, kind, span_of(buffer_text(&spelled)));
	if (!tree)
		return;
	buffer_truncate(&spelled, 0);
	java_swap_separators(&spelled, redacted, strlen(redacted));
	if (!spelled.length)
		buffer_printf(&spelled, "unnamed%u", number);
	jfr_tree_set(tree, "name", buffer_text(&spelled));
}

static void add_annotations(const struct jfr_schema *schema, const struct jfr_field *field,
			    struct jfr_tree *tree, uint32_t parent)
{
	for (uint32_t at = field->element + 1; is_within(&schema->tree, field->element, at); at++) {
		const char *annotation = annotation_at(schema, at),
			   *unit = jfr_tree_get(&schema->tree, at, "value");
		if (!is_one_of(unit, units, COUNT_OF(units)) ||
		    !(is_one_of(annotation, measures, COUNT_OF(measures)) ||
		      is_one_of(annotation, other_annotations, COUNT_OF(other_annotations))))
			continue;
		jfr_tree_add(tree, parent, "annotation");
		jfr_tree_set_number(tree, "class", jfr_schema_referred(schema, at, "class")->id);
		jfr_tree_set(tree, "value", unit);
	}
}

static void visit_unknown_field(struct rewriter *rewriter, const struct jfr_field *field,
				struct jfr_tree *tree, uint32_t parent)
{
	uint32_t element = tree ? jfr_tree_add(tree, parent, "field") : 0;
	if (!is_one_of(field->name, common_fields, COUNT_OF(common_fields)))
		visit_name(rewriter, tree, STRING_METHOD, field->name, field->element);
	else if (tree)
		jfr_tree_set(tree, "name", field->name);
	if (!tree)
		return;
	jfr_tree_set_number(tree, "class", field->type->id);
	jfr_tree_set(tree, "constantPool", field->is_pooled ? "true" : "");
	jfr_tree_set(tree, "dimension", field->is_array ? "1" : "");
	add_annotations(&rewriter->chunk->schema, field, tree, element);
}

static void visit_unknown_type(struct rewriter *rewriter, const struct jfr_type *type,
			       struct jfr_tree *tree, uint32_t parent)
{
	const struct jfr_tree *from = &rewriter->chunk->schema.tree;
	uint32_t element = tree ? jfr_tree_add(tree, parent, "class") : 0;
	visit_name(rewriter, tree, STRING_CLASS, type->name, type->element);
	if (tree) {
		const char *super = jfr_tree_get(from, type->element, "superType");
		jfr_tree_set_number(tree, "id", type->id);
		jfr_tree_set(tree, "superType",
			     is_one_of(super, super_types, COUNT_OF(super_types)) ? super : "");
		jfr_tree_set(tree, "simpleType",
			     *jfr_tree_get(from, type->element, "simpleType") == 't' ? "true" : "");
	}
	for (uint32_t i = 0; i < type->field_count; i++)
		visit_unknown_field(rewriter, &type->fields[i], tree, element);
}

static void copy_type(const struct jfr_schema *schema, const struct jfr_type *type,
		      struct jfr_tree *tree, uint32_t parent)
{
	uint32_t copy = jfr_tree_copy(tree, parent, &schema->tree, type->element);
	for (uint32_t at = type->element + 1; is_within(&schema->tree, type->element, at); at++) {
		const struct jfr_element *row = table_row(&schema->tree.elements, at);
		jfr_tree_copy(tree, row->parent - type->element + copy, &schema->tree, at);
	}
}

/* Of where the JVM ran, only the offset from UTC, by which times are shown. */
static void add_region(const struct jfr_tree *from, struct jfr_tree *tree, uint32_t root)
{
	long offset_ms = 0;
	for (uint32_t at = 0; at < from->elements.count; at++)
		if (jfr_tree_is(from, at, "region"))
			offset_ms = strtol(jfr_tree_get(from, at, "gmtOffset"), NULL, 10);
	jfr_tree_add(tree, root, "region");
	jfr_tree_set_number(tree, "gmtOffset", (uint64_t)offset_ms);
}

void visit_types(struct rewriter *rewriter, struct jfr_tree *tree)
{
	const struct jfr_schema *schema = &rewriter->chunk->schema;
	uint32_t root = tree ? jfr_tree_add(tree, TABLE_NONE, "root") : 0;
	uint32_t metadata = tree ? jfr_tree_add(tree, root, "metadata") : 0;
	const struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&schema->types, i)); i++) {
		if (!(type->user_data & TYPE_DESCRIBED))
			visit_unknown_type(rewriter, type, tree, metadata);
		else if (tree)
			copy_type(schema, type, tree, metadata);
	}
	if (tree)
		add_region(&schema->tree, tree, root);
}
