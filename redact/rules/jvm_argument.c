/*
 * The rule for one JVM option. Its name is kept. Its value is kept only if it is a plain setting.
 */
#include <ctype.h>

#include "redact/rules/rules.h"

/* A flag whose name has one of these endings takes text, even if the text is all digits. */
static const char *const text_flag_endings[] = {"File", "Path", "Dir", "Error", "At", "Name"};

/* "512m", "75.0" or "-1" */
static bool is_quantity(struct span text)
{
	uint64_t number;
	span_take(&text, "-");
	if (!span_take_number(&text, 10, &number) ||
	    (span_take(&text, ".") && !span_take_number(&text, 10, &number)))
		return false;
	return span_is_empty(text) ||
	       (span_length(text) == 1 && span_find(span_of("kKmMgGtT"), *text.at));
}

static struct span take_before(struct span *text, const char *delimiters)
{
	struct span taken = {text->at, text->at};
	while (taken.end < text->end && !span_find(span_of(delimiters), *taken.end))
		taken.end++;
	text->at = taken.end;
	return taken;
}

static void redact_value(struct redactor *redactor, struct span value)
{
	if (span_starts_with(value, "/"))
		rule_path(redactor, value);
	else
		rule_pseudonym(redactor, value);
}

/* "key=value", after "-D" */
static void redact_property(struct redactor *redactor, struct span text)
{
	rule_name(redactor, take_before(&text, "="));
	keep_prefix(redactor, &text, "=");
	rule_pseudonym(redactor, text);
}

static bool takes_text(struct span flag)
{
	for (size_t i = 0; i < COUNT_OF(text_flag_endings); i++)
		if (span_take_last(&flag, text_flag_endings[i]))
			return true;
	return false;
}

/* "+Flag" or "Flag=value", after "-XX:" */
static void redact_flag(struct redactor *redactor, struct span text)
{
	if (!keep_prefix(redactor, &text, "+"))
		keep_prefix(redactor, &text, "-");
	struct span flag = take_before(&text, ":=");
	if (!span_is_empty(flag) && isupper((unsigned char)*flag.at) && span_is_alnum_or(flag, "_"))
		rule_keep(redactor, flag);
	else
		rule_pseudonym(redactor, flag);

	if (!keep_prefix(redactor, &text, ":"))
		keep_prefix(redactor, &text, "=");
	if (!takes_text(flag) &&
	    (is_quantity(text) || span_equals(text, "true") || span_equals(text, "false")))
		rule_keep(redactor, text);
	else
		redact_value(redactor, text);
}

/* What follows the colon in "-javaagent:/x.jar=options" or "-Xlog:gc*:file=x". */
static void redact_subject(struct redactor *redactor, struct span option, struct span text)
{
	bool is_agent = span_equals(option, "javaagent") || span_equals(option, "agentpath");
	struct span subject = take_before(&text, span_equals(option, "Xlog") ? ":" : ":=");
	if (is_agent || span_find(subject, '/'))
		rule_path(redactor, subject);
	else
		rule_words(redactor, subject);
	if (!keep_prefix(redactor, &text, ":"))
		keep_prefix(redactor, &text, "=");
	rule_pseudonym(redactor, text);
}

/* Whether it is like "Xmx2g", which has no separator between the name and the value. */
static bool is_sized_option(const struct redactor *redactor, struct span text)
{
	struct span name = take_before(&text, "0123456789");
	return span_starts_with(name, "X") && is_quantity(text) &&
	       vocabulary_find(redactor->allowlist->listed, name) & WORD_KNOWN;
}

void rule_jvm_argument(struct redactor *redactor, struct span text)
{
	if (keep_prefix(redactor, &text, "-D")) {
		redact_property(redactor, text);
	} else if (keep_prefix(redactor, &text, "-XX:")) {
		redact_flag(redactor, text);
	} else if (!keep_prefix(redactor, &text, "--") && !keep_prefix(redactor, &text, "-")) {
		rule_pseudonym(redactor, text);
	} else if (is_sized_option(redactor, text)) {
		rule_keep(redactor, text);
	} else {
		struct span option = take_before(&text, ":=/");
		rule_words(redactor, option);
		/* The second and third are for -Xbootclasspath. */
		if (keep_prefix(redactor, &text, ":") || keep_prefix(redactor, &text, "/a:") ||
		    keep_prefix(redactor, &text, "/p:"))
			redact_subject(redactor, option, text);
		else if (keep_prefix(redactor, &text, "=") || keep_prefix(redactor, &text, "/"))
			rule_pseudonym(redactor, text);
	}
}
