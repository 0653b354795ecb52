#include "formats/jfr/metadata_tree.h"

#include <inttypes.h>
#include <stdio.h>

void jfr_tree_init(struct jfr_tree *tree)
{
	strings_init(&tree->texts);
	tree->elements = table_of(sizeof(struct jfr_element), 0, JFR_MAX_ELEMENTS);
	tree->attributes = table_of(sizeof(struct jfr_attribute), 0, JFR_MAX_ELEMENTS);
}

void jfr_tree_deinit(struct jfr_tree *tree)
{
	strings_deinit(&tree->texts);
	table_deinit(&tree->elements);
	table_deinit(&tree->attributes);
}

bool jfr_tree_has_overflowed(const struct jfr_tree *tree)
{
	return tree->texts.rows.overflow || tree->elements.overflow || tree->attributes.overflow;
}

static const char *text_of(const struct jfr_tree *tree, string_id id)
{
	return strings_get(&tree->texts, id)->text;
}

static string_id intern(struct jfr_tree *tree, struct span text)
{
	return strings_intern(&tree->texts, STRING_EVENT_TEXT, text.at, span_length(text));
}

static uint32_t add_element(struct jfr_tree *tree, uint32_t parent, string_id name)
{
	struct jfr_element element = {name, parent, .first_attribute = tree->attributes.count};
	uint32_t index = table_append(&tree->elements, &element);
	struct jfr_element *above = table_row(&tree->elements, parent);
	if (above && index != TABLE_NONE)
		above->child_count++;
	return index;
}

static void add_attribute(struct jfr_tree *tree, string_id key, string_id value)
{
	struct jfr_element *newest = table_row(&tree->elements, tree->elements.count - 1);
	if (newest &&
	    table_append(&tree->attributes, &(struct jfr_attribute){key, value}) != TABLE_NONE)
		newest->attribute_count++;
}

static string_id take_listed(const struct table *listed, struct cursor *in)
{
	uint64_t index = jfr_take_varint(in);
	if (index < listed->count)
		return *(string_id *)table_row(listed, (uint32_t)index);
	cursor_fail(in);
	return 0;
}

static void take_elements(struct jfr_tree *tree, const struct table *listed, struct cursor *in)
{
	/* How many children each element says that it has. */
	AUTO_TABLE struct table stated = table_of(sizeof(size_t), 0, JFR_MAX_ELEMENTS);
	uint32_t open = TABLE_NONE;
	do {
		open = add_element(tree, open, take_listed(listed, in));
		for (size_t left = jfr_take_count(in); left && !in->failed; left--) {
			string_id key = take_listed(listed, in);
			add_attribute(tree, key, take_listed(listed, in));
		}
		size_t children = jfr_take_count(in);
		if (table_append(&stated, &children) != open || jfr_tree_has_overflowed(tree))
			cursor_fail(in);
		const struct jfr_element *element;
		while (!in->failed && (element = table_row(&tree->elements, open)) &&
		       element->child_count == *(size_t *)table_row(&stated, open))
			open = element->parent;
	} while (open != TABLE_NONE && !in->failed);
}

void jfr_tree_take(struct jfr_tree *tree, struct cursor *in)
{
	jfr_skip_varints(in, 3); /* its time, its duration and its id */
	AUTO_TABLE struct table listed = table_of(sizeof(string_id), 0, JFR_MAX_ELEMENTS);
	AUTO_BUFFER struct buffer scratch = {0};
	for (size_t left = jfr_take_count(in); left && !in->failed; left--) {
		string_id id = intern(tree, jfr_text_decode(jfr_take_text(in), &scratch));
		if (table_append(&listed, &id) == TABLE_NONE)
			cursor_fail(in);
	}
	tree->elements.overflow += listed.overflow;
	take_elements(tree, &listed, in);
}

bool jfr_tree_is(const struct jfr_tree *tree, uint32_t element, const char *name)
{
	const struct jfr_element *row = table_row(&tree->elements, element);
	return row && strcmp(text_of(tree, row->name), name) == 0;
}

static const struct jfr_attribute *attribute_of(const struct jfr_tree *tree,
						const struct jfr_element *element, uint32_t i)
{
	return element && i < element->attribute_count
		       ? table_row(&tree->attributes, element->first_attribute + i)
		       : NULL;
}

const char *jfr_tree_get(const struct jfr_tree *tree, uint32_t element, const char *key)
{
	const struct jfr_element *row = table_row(&tree->elements, element);
	const struct jfr_attribute *attribute;
	for (uint32_t i = 0; (attribute = attribute_of(tree, row, i)); i++)
		if (strcmp(text_of(tree, attribute->key), key) == 0)
			return text_of(tree, attribute->value);
	return "";
}

uint32_t jfr_tree_add(struct jfr_tree *tree, uint32_t parent, const char *name)
{
	return add_element(tree, parent, intern(tree, span_of(name)));
}

void jfr_tree_set(struct jfr_tree *tree, const char *key, const char *value)
{
	if (*value)
		add_attribute(tree, intern(tree, span_of(key)), intern(tree, span_of(value)));
}

void jfr_tree_set_number(struct jfr_tree *tree, const char *key, uint64_t value)
{
	char text[24];
	snprintf(text, sizeof text, "%" PRId64, (int64_t)value);
	jfr_tree_set(tree, key, text);
}

uint32_t jfr_tree_copy(struct jfr_tree *tree, uint32_t parent, const struct jfr_tree *from,
		       uint32_t element)
{
	const struct jfr_element *row = table_row(&from->elements, element);
	uint32_t copy = jfr_tree_add(tree, parent, row ? text_of(from, row->name) : "");
	const struct jfr_attribute *attribute;
	for (uint32_t i = 0; (attribute = attribute_of(from, row, i)); i++)
		add_attribute(tree, intern(tree, span_of(text_of(from, attribute->key))),
			      intern(tree, span_of(text_of(from, attribute->value))));
	return copy;
}

void jfr_tree_append(const struct jfr_tree *tree, uint64_t ticks, uint64_t id, struct buffer *out)
{
	AUTO_BUFFER struct buffer body = {.failure = jfr_tree_has_overflowed(tree) ? ERROR_LIMIT
										   : ERROR_NONE};
	const uint64_t numbers[] = {JFR_TYPE_METADATA, ticks, 0, id, strings_count(&tree->texts)};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		jfr_append_varint(&body, numbers[i]);
	for (string_id text = 0; text < strings_count(&tree->texts); text++)
		jfr_append_text(&body, text_of(tree, text));

	const struct jfr_element *element;
	for (uint32_t at = 0; (element = table_row(&tree->elements, at)); at++) {
		jfr_append_varint(&body, element->name);
		jfr_append_varint(&body, element->attribute_count);
		const struct jfr_attribute *attribute;
		for (uint32_t i = 0; (attribute = attribute_of(tree, element, i)); i++) {
			jfr_append_varint(&body, attribute->key);
			jfr_append_varint(&body, attribute->value);
		}
		jfr_append_varint(&body, element->child_count);
	}
	jfr_append_event(out, &body);
}
