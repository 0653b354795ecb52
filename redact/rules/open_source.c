/*
 * The rule that keeps the names of the JDK's and of open-source code, and hides the application's.
 * A class is classified by its package. A method, a field, a source file or a symbol is classified
 * by the frames that use it.
 */
#include <ctype.h>

#include "redact/rules/rules.h"
#include "redact/rules/words.h"

#define NAME_PUNCTUATION "$./+[]"
#define DESCRIPTOR_MARKS "()[BCDFIJSVZ"
#define COUNTER_MAX_DIGITS 4

/* Names that compilers and the JVM generate. */
static const char *const generated[] = {"<init>", "<clinit>", "Lambda", "lambda", "access"};

static bool has_open_methods(const struct redactor *redactor, struct span class)
{
	return allowlist_is_open_source(redactor->allowlist, class) &&
	       !is_generated_for_another(class);
}

static bool is_open_frame(const struct redactor *redactor, const struct model *model,
			  const struct frame *frame)
{
	if (frame->kind == FRAME_JAVA || frame->kind == FRAME_CANDIDATE ||
	    frame_kind_is_retention(frame->kind))
		return has_open_methods(redactor, span_of(model_text(model, frame->class_name)));
	/*
	 * Profilers give Java methods and stubs the same suffix, so a stub with a dot may be a Java
	 * method.
	 */
	if (frame->kind == FRAME_STUB)
		return !strchr(model_text(model, frame->name), '.');

	/* A kernel module may be the site's own, so it is judged like a library. */
	if (frame->kind == FRAME_KERNEL && !frame->module)
		return is_core_kernel_function(span_of(model_text(model, frame->name)));
	if (frame->kind != FRAME_NATIVE && frame->kind != FRAME_KERNEL)
		return true;
	const char *library = model_text(model, frame->module), *slash = strrchr(library, '/');
	struct span name = span_of(slash ? slash + 1 : library);
	span_take_last(&name, " (deleted)");
	return is_software_name(redactor, name);
}

/* If the string table is full, the name is lost, which is safe. */
static string_id intern_pseudonym_of(struct redactor *redactor, struct model *model, string_id id)
{
	const struct string *string = strings_get(&model->strings, id);
	enum string_kind kind = string->kind;
	buffer_truncate(&redactor->out, 0);
	rule_open_code(redactor, kind, USED_BY_OTHER_CODE, span_of(string->text));
	return model_intern(model, kind, buffer_text(&redactor->out));
}

uint8_t *open_source_find_usages(struct redactor *redactor, struct model *model)
{
	struct frame *frames = model->frames.rows;
	uint32_t count = model->frames.count;
	const enum redaction_rule *rules = redactor->allowlist->rules;
	uint8_t *usages = calloc(strings_count(&model->strings) + (size_t)2 * count, 1);
	for (uint32_t i = 0; usages && i < count; i++) {
		uint8_t usage = is_open_frame(redactor, model, &frames[i]) ? USED_BY_OPEN_CODE
									   : USED_BY_OTHER_CODE;
		usages[frames[i].name] |= usage;
		usages[frames[i].file] |= usage;
	}
	for (uint32_t i = 0; usages && i < count; i++) {
		if (is_open_frame(redactor, model, &frames[i]))
			continue;
		string_id *ids[] = {&frames[i].name, &frames[i].file};
		for (size_t k = 0; k < COUNT_OF(ids); k++)
			if (*ids[k] && usages[*ids[k]] & USED_BY_OPEN_CODE &&
			    rules[strings_get(&model->strings, *ids[k])->kind] == RULE_OPEN_CODE)
				*ids[k] = intern_pseudonym_of(redactor, model, *ids[k]);
	}
	return usages;
}

static bool is_generated(struct span part, bool in_hidden_class)
{
	uint64_t number;
	struct span digits = part;
	bool is_address = in_hidden_class && span_take(&digits, "0x");
	if (span_take_number(&digits, is_address ? 16 : 10, &number) && span_is_empty(digits))
		return in_hidden_class || span_length(part) <= COUNTER_MAX_DIGITS;
	return span_is_one_of(part, generated, COUNT_OF(generated));
}

/* "Outer$1$$Lambda/0x7f00" and "lambda$load$0" keep all but their names. */
static void hide_parts(struct redactor *redactor, struct span text)
{
	bool in_hidden_class = false;
	while (!span_is_empty(text)) {
		struct span part = {text.at, text.at};
		while (part.end < text.end && !strchr(NAME_PUNCTUATION, *part.end))
			part.end++;
		if (span_is_empty(part))
			rule_keep(redactor, (struct span){part.at, ++part.end});
		else if (is_generated(part, in_hidden_class))
			rule_keep(redactor, part);
		else
			rule_pseudonym(redactor, part);
		in_hidden_class |= span_equals(part, "Lambda");
		text.at = part.end;
	}
}

static void redact_class(struct redactor *redactor, struct span name)
{
	struct span rest = name, element = span_take_until(&rest, '[');
	if (allowlist_is_open_source(redactor->allowlist, name) ||
	    (is_primitive(element) &&
	     strspn(element.end, "[]") >= (size_t)(name.end - element.end))) {
		rule_keep(redactor, name);
		return;
	}
	const char *dot = NULL;
	for (const char *at = name.at; at < name.end && !strchr("$/+", *at); at++)
		dot = *at == '.' ? at : dot;
	if (dot) {
		rule_pseudonym(redactor, (struct span){name.at, dot});
		name.at = dot;
	}
	hide_parts(redactor, name);
}

/* "(Lpkg.Order;I)V" or "[Lpkg.Order;" */
static void redact_descriptor(struct redactor *redactor, struct span text)
{
	while (!span_is_empty(text)) {
		if (strchr(DESCRIPTOR_MARKS, *text.at)) {
			rule_keep(redactor, span_over(text.at++, 1));
		} else if (span_find(text, ';') && keep_prefix(redactor, &text, "L")) {
			struct span name = span_take_until(&text, ';');
			redact_class(redactor, name);
			rule_keep(redactor, (struct span){name.end, text.at});
		} else {
			rule_pseudonym(redactor, text);
			return;
		}
	}
}

static void redact_main(struct redactor *redactor, struct span text)
{
	if (is_class_name(redactor, text))
		redact_class(redactor, text);
	else
		rule_path(redactor, text);
}

void rule_open_code(struct redactor *redactor, enum string_kind kind, unsigned usage,
		    struct span text)
{
	struct span rest = text;
	bool is_open = usage & USED_BY_OPEN_CODE;
	if (kind == STRING_CLASS && is_descriptor(text))
		redact_descriptor(redactor, text);
	else if (kind == STRING_CLASS)
		redact_class(redactor, text);
	else if ((kind == STRING_METHOD && is_open) ||
		 (kind == STRING_SYMBOL && (is_open || !usage)))
		rule_keep(redactor, text); /* a symbol that no frame uses is fixed HotSpot text */
	else if (kind == STRING_METHOD)
		hide_parts(redactor, text);
	else if (kind == STRING_SOURCE_FILE)
		(is_open ? rule_source_file : hide_file_name)(redactor, text);
	else if (kind == STRING_MAIN)
		redact_main(redactor, text);
	else if (kind == STRING_MODULE &&
		 allowlist_is_open_source(redactor->allowlist, span_take_until(&rest, '@')))
		rule_module(redactor, text);
	else
		rule_pseudonym(redactor, text);
}
