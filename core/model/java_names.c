#include "core/model/java_names.h"

#include <string.h>

#include "core/span.h"

static const char letters[] = "BCDFIJSZ";
static const char *const names[] = {"byte", "char", "double", "float",
				    "int",  "long", "short",  "boolean"};

static const char *primitive_named(char letter)
{
	const char *found = letter ? strchr(letters, letter) : NULL;
	return found ? names[found - letters] : NULL;
}

static void append_class(struct buffer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		/*
		 * Up to JDK 14, JVMTI appends "/NUMBER" to the name of a VM-anonymous class. It is
		 * not part of the name.
		 */
		if (text[i] == '/' && i + 1 < length && text[i + 1] >= '0' && text[i + 1] <= '9')
			return;

		/*
		 * Before a hidden class's address, JVMTI has '.' and HotSpot's own symbol has '+'.
		 */
		bool before_address = text[i] == '.' || (text[i] == '+' && length - i > 2 &&
							 memcmp(text + i, "+0x", 3) == 0);
		int c = text[i] == '/' ? '.' : text[i];
		buffer_append_byte(out, (uint8_t)(before_address ? '/' : c));
	}
}

string_id java_class_name(struct model *model, const char *text, size_t length)
{
	size_t dimensions = 0;
	for (; length && *text == '['; text++, length--)
		dimensions++;

	AUTO_BUFFER struct buffer name = {0};
	if (dimensions && length == 1 && primitive_named(*text))
		buffer_append_text(&name, primitive_named(*text));
	else if (length > 2 && *text == 'L' && text[length - 1] == ';')
		append_class(&name, text + 1, length - 2);
	else
		append_class(&name, text, length);
	while (dimensions--)
		buffer_append_text(&name, "[]");
	return strings_intern(&model->strings, STRING_CLASS, buffer_text(&name), name.length);
}

void java_swap_separators(struct buffer *out, const char *text, size_t length)
{
	uint8_t *to = buffer_extend(out, length);
	for (size_t i = 0; to && i < length; i++)
		to[i] = text[i] == '/' ? '.' : text[i] == '.' ? '/' : (uint8_t)text[i];
}

void java_append_internal_name(struct buffer *out, const char *name)
{
	struct span element = span_of(name);
	bool is_array = false;
	for (; span_take_last(&element, "[]"); is_array = true)
		buffer_append_byte(out, '[');
	for (size_t i = 0; is_array && i < COUNT_OF(names); i++) {
		if (span_equals(element, names[i])) {
			buffer_append_byte(out, (uint8_t)letters[i]);
			return;
		}
	}
	buffer_append_text(out, is_array ? "L" : "");
	java_swap_separators(out, element.at, span_length(element));
	buffer_append_text(out, is_array ? ";" : "");
}
