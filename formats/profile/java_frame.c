/*
 * Parses a Java method in the forms that profilers write:
 *   java.util.HashMap.get                  java/util/HashMap.get(Ljava/lang/Object|)V:556
 *   Ljava/util/HashMap:::get               java/util/HashMap:.get
 *   int java.util.HashMap.size()           java.util.HashMap.get(HashMap.java:556)
 * Go and C++ have dots and colons too, so the class name must follow Java's conventions.
 */
#include <ctype.h>

#include "formats/profile/imported.h"

static const char *const java_packages[] = {"java", "javax", "jdk", "sun", "com", "org"};
/* What compilers append to the parts of a native function, and the end of a library's name. */
static const char *const native_endings[] = {"cold", "part", "isra", "constprop", "so", "plt"};

static bool is_name(struct span text, const char *punctuation)
{
	for (const char *at = text.at; at < text.end; at++)
		if (isascii(*at) && !span_is_alnum_or(span_over(at, 1), punctuation))
			return false;
	return !span_is_empty(text) &&
	       (!isascii(*text.at) || isalpha(*text.at) || span_find(span_of("_$<"), *text.at));
}

static int32_t take_line_number(struct span *text)
{
	const char *colon = span_find_last(*text, ':');
	struct span digits = {colon ? colon + 1 : text->end, text->end};
	uint64_t number;
	if (!span_take_number(&digits, 10, &number) || !span_is_empty(digits) || number > INT32_MAX)
		return LINE_UNKNOWN;
	text->end = colon;
	return (int32_t)number;
}

/* Returns whether the separator is one that only Java frames have. */
static bool split(struct span name, struct span *class_name, struct span *method)
{
	static const char *const separators[] = {":::", ";::", ":.", "::"};
	for (size_t i = 0; i < COUNT_OF(separators); i++) {
		const char *found = span_search(name, separators[i]);
		if (!found)
			continue;
		*class_name = (struct span){name.at, found};
		*method = (struct span){found + strlen(separators[i]), name.end};
		bool is_certain = i + 1 < COUNT_OF(separators);
		bool has_package = span_find(*class_name, '/') || span_find(*class_name, '.');
		/* A JNI signature begins with L, but so may a class that has no package. */
		if (has_package || (span_length(*class_name) > 1 && isupper(class_name->at[1])))
			span_take(class_name, "L");
		if (!is_certain && !has_package)
			class_name->end = class_name->at;
		return is_certain;
	}
	const char *dot = span_find_last(name, '.');
	*class_name = (struct span){name.at, dot ? dot : name.at};
	*method = (struct span){dot ? dot + 1 : name.end, name.end};
	return false;
}

/* Takes the address or number from the end of a hidden class's name, and returns it. */
static struct span take_hidden_suffix(struct span *class_name)
{
	const char *end = class_name->end;
	for (const char *at = class_name->at; at + 1 < end; at++) {
		if (span_find(span_of("./+"), *at) && isdigit((unsigned char)at[1])) {
			class_name->end = at;
			return (struct span){at + 1, end};
		}
	}
	return (struct span){end, end};
}

static bool looks_like_java(struct span class_name, struct span method, bool expected)
{
	char separator = span_find(class_name, '/') ? '/' : '.';
	const char *last = span_find_last(class_name, separator);
	struct span simple = {last ? last + 1 : class_name.at, class_name.end};
	if (span_is_empty(simple) || (separator == '/' && span_find(class_name, '.')))
		return false;
	bool is_class = isupper((unsigned char)*simple.at) || span_find(simple, '$');
	if (isupper((unsigned char)*method.at)) /* a Go function, or a class with no method */
		return is_class && (expected || separator == '/');
	if (expected)
		return true;
	return (is_class || (last && span_is_one_of(span_take_until(&class_name, separator),
						    java_packages, COUNT_OF(java_packages)))) &&
	       !span_is_one_of(method, native_endings, COUNT_OF(native_endings));
}

static string_id intern_class(struct model *model, struct span name, struct span suffix)
{
	AUTO_BUFFER struct buffer dotted = {0};
	for (const char *at = name.at; at < name.end; at++)
		buffer_append_byte(&dotted, *at == '/' ? '.' : (uint8_t)*at);
	if (!span_is_empty(suffix)) {
		suffix = span_take_until(&suffix, '/');
		suffix = span_take_until(&suffix, '.');
		buffer_append_byte(&dotted, '/');
		buffer_append(&dotted, suffix.at, span_length(suffix));
	}
	return strings_intern(&model->strings, STRING_CLASS, buffer_text(&dotted), dotted.length);
}

bool imported_java_frame(struct model *model, struct span name, bool expected, struct frame *frame)
{
	int32_t line = take_line_number(&name);
	struct span place = name;
	name = span_take_until(&place, '(');
	if (!span_take_last(&place, ")") || !(line = line ? line : take_line_number(&place)))
		place.at = place.end; /* the parentheses hold parameters, or nothing */

	const char *space = span_find(name, ' ');
	if (space && !is_name((struct span){name.at, space}, "_$.[]"))
		return false;
	name.at = space ? space + 1 : name.at; /* after the type that it returns */

	struct span class_name, method;
	expected |= split(name, &class_name, &method);
	struct span suffix = take_hidden_suffix(&class_name);
	if (!is_name(class_name, "_$./-") || !is_name(method, "_$<>-") ||
	    !span_is_alnum_or(suffix, "./") || !looks_like_java(class_name, method, expected))
		return false;
	*frame = (struct frame){
		.kind = FRAME_JAVA,
		.class_name = intern_class(model, class_name, suffix),
		.name = model_intern_span(model, STRING_METHOD, method),
		.file = model_intern_span(model, STRING_SOURCE_FILE, place),
		.line = line,
	};
	return true;
}
