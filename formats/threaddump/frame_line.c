/*
 * Frame lines. HotSpot puts the module inside the parentheses, and StackTraceElement before the
 * class: java.lang.Thread.run(java.base@25/Thread.java:1474)
 *   loader/module@1.0/pkg.Class.method(Class.java:7)
 * A frame that is not Java's is written as a method of the class "native", which is a keyword and
 * so cannot be a real class's name:
 *   native.read(Native Code in /lib/libc.so.6)
 */
#include <ctype.h>

#include "core/text.h"
#include "formats/profile/imported.h"
#include "formats/threaddump/lines.h"

#define TEXT_NOT_JAVA "native."
#define TEXT_LIBRARY " in "
#define TEXT_NO_NAME "unknown"
#define TEXT_NATIVE_METHOD "Native Method"
#define TEXT_UNKNOWN_SOURCE "Unknown Source"

static const char *const openings[] = {
	[FRAME_NATIVE] = "(Native Code",	[FRAME_STUB] = "(Generated Code",
	[FRAME_KERNEL] = "(Kernel Code",	[FRAME_BROKEN] = "(Broken Stack",
	[FRAME_TRUNCATED] = "(Truncated Stack", [FRAME_OMITTED] = "(Frames Omitted",
};

static frame_id parse_not_java(struct model *model, struct span text)
{
	for (uint32_t kind = FRAME_NATIVE; kind < COUNT_OF(openings); kind++) {
		size_t length = strlen(openings[kind]);
		const char *opening = memmem(text.at, span_length(text), openings[kind], length);
		if (!opening)
			continue;
		struct span name = {text.at, opening}, library = {opening + length, text.end};
		if (!span_take_last(&library, ")") ||
		    !(span_is_empty(library) || span_take(&library, TEXT_LIBRARY)))
			return 0;
		struct frame frame = {.kind = kind,
				      .module = model_intern_span(model, STRING_PATH, library)};
		if (!span_equals(name, TEXT_NO_NAME))
			frame.name = kind >= FRAME_BROKEN
					     ? imported_broken_reason(model, name)
					     : model_intern_span(model, STRING_SYMBOL, name);
		return model_intern_frame(model, &frame);
	}
	return 0;
}

/* Finds the '(' that matches the final ')'. A script's path may contain more parentheses. */
static const char *find_opening(struct span text)
{
	if (!span_take_last(&text, ")"))
		return NULL;
	for (size_t open = 1; text.end > text.at;) {
		char c = *--text.end;
		if (c == ')')
			open++;
		else if (c == '(' && --open == 0)
			return text.end;
	}
	return NULL;
}

/*
 * Takes "loader/module/" from before a class and returns the module. A loader's name is free text
 * and is dropped. The slash in "Outer$$Lambda/0x1234" belongs to the class.
 */
static struct span take_prefix(struct span *name)
{
	const char *slash = span_find_last(*name, '/');
	if (slash && slash + 1 < name->end && isdigit((unsigned char)slash[1]))
		slash = span_find_last((struct span){name->at, slash}, '/');
	if (!slash)
		return (struct span){0};
	const char *before = span_find_last((struct span){name->at, slash}, '/');
	struct span module = {before ? before + 1 : name->at, slash};
	name->at = slash + 1;
	return module;
}

/* Takes "module@version/" or "module/" from before a file, unless it is the start of a path. */
static struct span take_module(struct span *place)
{
	struct span file = *place;
	struct span module = span_take_until(&file, '/');
	if (span_is_empty(module) || span_is_empty(file) || !span_is_alnum_or(module, "._@+-~") ||
	    (!span_find(module, '@') && span_find(file, '/')))
		return (struct span){0};
	*place = file;
	return module;
}

/* Leaves the file's name in `place`, or nothing. */
static int32_t take_line_number(struct span *place)
{
	if (span_equals(*place, TEXT_NATIVE_METHOD)) {
		place->at = place->end;
		return LINE_NATIVE_METHOD;
	}
	int32_t line = LINE_UNKNOWN;
	const char *colon = span_find_last(*place, ':');
	struct span digits = {colon ? colon + 1 : place->end, place->end};
	uint64_t number;
	if (span_take_number(&digits, 10, &number) && span_is_empty(digits) &&
	    number <= INT32_MAX) {
		line = (int32_t)number;
		place->end = colon;
	}
	if (span_equals(*place, TEXT_UNKNOWN_SOURCE))
		place->at = place->end;
	return line;
}

frame_id frame_parse(struct model *model, struct span text)
{
	if (span_take(&text, TEXT_NOT_JAVA))
		return parse_not_java(model, text);
	const char *opening = find_opening(text);
	if (!opening)
		return 0;
	struct span name = {text.at, opening}, place = {opening + 1, text.end - 1};
	struct span module = take_prefix(&name);
	if (span_is_empty(module))
		module = take_module(&place);

	/* A method may be named with a whole sentence, as Kotlin allows. A class may not. */
	const char *dot = span_find_last(name, '.');
	if (!dot || dot == name.at || dot + 1 == name.end)
		return 0;
	struct span class_name = {name.at, dot}, method = {dot + 1, name.end};
	if (span_find(class_name, ' ') || span_find(class_name, '(') || span_find(name, '"') ||
	    span_find(class_name, '@') || name.end[-1] == ' ')
		return 0;

	struct frame frame = {.kind = FRAME_JAVA, .line = take_line_number(&place)};
	frame.class_name = model_intern_span(model, STRING_CLASS, class_name);
	frame.name = model_intern_span(model, STRING_METHOD, method);
	frame.file = model_intern_span(model, STRING_SOURCE_FILE, place);
	frame.module = model_intern_span(model, STRING_MODULE, module);
	return model_intern_frame(model, &frame);
}

static void append_or(struct buffer *out, const char *text, const char *fallback)
{
	text_append_printable(out, *text ? text : fallback);
}

void frame_print(const struct model *model, frame_id id, struct buffer *out)
{
	const struct frame *frame = model_frame(model, id);
	const char *module = model_text(model, frame->module);
	if (frame->kind == FRAME_CANDIDATE) /* a reader of the dump would take it for a call */
		return;
	buffer_append_text(out, "\tat ");
	if (frame->kind != FRAME_JAVA) {
		buffer_append_text(out, TEXT_NOT_JAVA);
		append_or(out, model_text(model, frame->name), TEXT_NO_NAME);
		buffer_append_text(out, openings[frame->kind]);
		buffer_append_text(out, *module ? TEXT_LIBRARY : "");
		text_append_printable(out, module);
		buffer_append_text(out, ")\n");
		return;
	}

	append_or(out, model_text(model, frame->class_name), TEXT_NO_NAME);
	buffer_append_byte(out, '.');
	append_or(out, model_text(model, frame->name), TEXT_NO_NAME);
	buffer_append_byte(out, '(');
	text_append_printable(out, module);
	buffer_append_text(out, *module ? "/" : "");
	if (frame->line == LINE_NATIVE_METHOD)
		buffer_append_text(out, TEXT_NATIVE_METHOD);
	else
		append_or(out, model_text(model, frame->file), TEXT_UNKNOWN_SOURCE);
	if (frame->line > 0)
		buffer_printf(out, ":%d", frame->line);
	buffer_append_text(out, ")\n");
}
