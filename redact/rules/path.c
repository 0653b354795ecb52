/* The rules for paths, and for the kinds of string that may turn out to be one. */
#include <ctype.h>

#include "redact/rules/rules.h"

/* A file of these languages is named after a class, which is shown anyway. */
static const char *const class_file_endings[] = {".java", ".kt", ".scala", ".groovy", ".clj"};

static bool is_on(const struct redactor *redactor, struct span word, uint32_t lists)
{
	return vocabulary_find(redactor->allowlist->listed, word) & lists;
}

/* Removes a listed extension, with its dot, from the back of a file's name and returns it. */
static struct span take_extension(const struct redactor *redactor, struct span *name)
{
	const char *dot = span_find_last(*name, '.'), *end = name->end;
	if (dot && is_on(redactor, (struct span){dot + 1, end}, WORD_EXTENSION))
		name->end = dot;
	return (struct span){name->end, end};
}

void hide_file_name(struct redactor *redactor, struct span name)
{
	struct span extension = take_extension(redactor, &name);
	rule_pseudonym(redactor, name);
	rule_keep(redactor, extension);
}

void rule_path(struct redactor *redactor, struct span text)
{
	const char *end = text.end;
	span_take_last(&text, " (deleted)"); /* as /proc marks a file that is gone */
	struct span mark = {text.end, end};

	for (bool names_a_user = false; !span_is_empty(text);) {
		struct span name = span_take_until(&text, '/'), slash = {name.end, text.at};
		bool was_user = names_a_user;
		names_a_user = span_equals(name, "home") || span_equals(name, "Users");
		if (!was_user &&
		    (span_equals(name, ".") || span_equals(name, "..") ||
		     is_on(redactor, name, WORD_FOLDER) || is_software_name(redactor, name))) {
			rule_keep(redactor, name);
		} else {
			hide_file_name(redactor, name);
		}
		rule_keep(redactor, slash);
	}
	rule_keep(redactor, mark);
}

static void redact_file_name(struct redactor *redactor, struct span name)
{
	struct span extension = take_extension(redactor, &name);
	rule_name(redactor, name);
	rule_keep(redactor, extension);
}

static bool is_named_after_a_class(struct span file)
{
	for (size_t i = 0; i < COUNT_OF(class_file_endings); i++)
		if (span_take_last(&file, class_file_endings[i]))
			return span_is_alnum_or(file, "_$-");
	return false;
}

void rule_source_file(struct redactor *redactor, struct span text)
{
	struct span inner = text;
	if (is_named_after_a_class(text)) {
		rule_keep(redactor, text);
	} else if (span_take(&inner, "<") && span_take_last(&inner, ">")) { /* "<generated>" */
		buffer_append_byte(&redactor->out, '<');
		rule_words(redactor, inner);
		buffer_append_byte(&redactor->out, '>');
	} else if (span_find(text, '/')) {
		rule_path(redactor, text);
	} else {
		redact_file_name(redactor, text);
	}
}

/* "pkg.Main", by Java's convention that a class begins with a capital. */
bool is_class_name(const struct redactor *redactor, struct span text)
{
	const char *dot = span_find_last(text, '.');
	const char *simple = dot ? dot + 1 : text.at;
	return span_is_alnum_or(text, "._$") && simple < text.end &&
	       isupper((unsigned char)*simple) && span_is_empty(take_extension(redactor, &text));
}

void rule_main(struct redactor *redactor, struct span text)
{
	const char *slash = span_find_last(text, '/');
	struct span directory = {text.at, slash ? slash + 1 : text.at},
		    last = {directory.end, text.end};
	bool is_class = is_class_name(redactor, last);

	struct span module = {text.at, slash ? slash : text.at};
	if (is_class && slash && !span_is_empty(module) && span_is_alnum_or(module, "._") &&
	    span_find(last, '.')) {
		rule_module(redactor, module);
		rule_keep(redactor, (struct span){slash, text.end});
	} else if (is_class && !slash) {
		rule_keep(redactor, text);
	} else {
		rule_path(redactor, directory);
		redact_file_name(redactor, last);
	}
}
