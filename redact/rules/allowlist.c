#include "redact/rules/allowlist.h"

#include <ctype.h>
#include <strings.h>

#include "redact/rules/words.h"

#define CODE_WORD_MIN_LETTERS 3

/* A truncated word is kept if it has at most this many letters, or lacks at most this many. */
#define PREFIX_MAX_LETTERS 3

static void learn_code_words(struct allowlist *allowlist, struct span name)
{
	/* What follows a slash is the address of a hidden class. */
	for (name = span_take_until(&name, '/'); !span_is_empty(name);) {
		struct span word = take_word(&name);
		if (span_is_empty(word))
			name.at++;
		while (!span_is_empty(word)) {
			struct span part = take_part(&word);
			if (span_length(part) >= CODE_WORD_MIN_LETTERS &&
			    !isdigit((unsigned char)*part.at))
				vocabulary_add(&allowlist->learned, part, WORD_FROM_CODE);
		}
	}
}

static void learn_prefixes(struct allowlist *allowlist, struct span word)
{
	size_t whole = span_length(word);
	for (size_t length = 1; length < whole; length++)
		if (length <= PREFIX_MAX_LETTERS || whole - length <= PREFIX_MAX_LETTERS)
			vocabulary_add(&allowlist->learned, span_over(word.at, length),
				       WORD_PREFIX);
}

void allowlist_init(struct allowlist *allowlist, const struct policy *policy)
{
	*allowlist = (struct allowlist){
		.listed = &policy->vocabulary,
		.rules = policy->rules,
		.literals = table_of(sizeof(struct span), 0, VOCABULARY_MAX_WORDS),
	};
	vocabulary_init(&allowlist->learned);
	similar_names_init(&allowlist->similar_names);
	const struct word *word;
	for (uint32_t i = 0; (word = table_row(&policy->vocabulary.words, i)); i++) {
		struct span text = word_text(word);
		if (word->lists & WORD_LITERAL)
			table_append(&allowlist->literals, &text);
	}
}

void allowlist_learn(struct allowlist *allowlist, enum string_kind kind, struct span text)
{
	enum redaction_rule rule = allowlist->rules[kind];
	if (kind == STRING_CLASS && is_generated_for_another(text))
		return;
	if ((rule == RULE_KEEP && (kind == STRING_CLASS || kind == STRING_METHOD)) ||
	    (rule == RULE_OPEN_CODE && kind == STRING_CLASS &&
	     allowlist_is_open_source(allowlist, text)))
		learn_code_words(allowlist, text);
	if (rule != RULE_CUT_NAME || allowlist->has_prefixes)
		return;
	allowlist->has_prefixes = true;
	const struct word *word;
	for (uint32_t i = 0; (word = table_row(&allowlist->listed->words, i)); i++)
		if (word->lists & WORD_KNOWN)
			learn_prefixes(allowlist, word_text(word));
}

bool is_generated_for_another(struct span class)
{
	/* These are in open-source packages, even when they stand for an application's class. */
	static const char *const prefixes[] = {
		"jdk.MHProxy",
		"jdk.nashorn.javaadapters.",
		"com.fasterxml.jackson.module.mrbean.generated.",
		"groovy.runtime.metaclass.",
		"org.apache.cxf.jaxws_asm.",
		"org.apache.dubbo.common.bytecode.Proxy",
		"org.apache.dubbo.common.bytecode.proxy",
		"org.apache.openjpa.enhance.",
		"org.apache.webbeans.custom.",
		"org.jruby.gen.",
		"org.jruby.proxy.",
	};
	/* These are in the package of any one of the types that they extend or implement. */
	static const char *const marks[] = {
		"$Proxy$",
		"CGLIB$$",
		"ByGuice$$",
		"$ByteBuddy$",
		"$auxiliary$",
		"$MockitoMock$",
		"$HibernateProxy",
		"$$_jvst",
		"$$_Weld",
		"$$Owb",
		"$$NashornJavaAdapter",
		".proxy$",
		"_groovyProxy",
		"$JaxbAccessor",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (span_starts_with(class, prefixes[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (span_search(class, marks[i]))
			return true;
	struct span number = final_digits(class);
	class.end = number.at;
	return !span_is_empty(number) && span_take_last(&class, "$Proxy");
}

/* "jdk.proxy2.$Proxy7" or "com.sun.proxy.$Proxy7". Others are named after what they stand for. */
static bool is_nameless_proxy(struct span class)
{
	class.end = final_digits(class).at;
	if (!span_take_last(&class, ".$Proxy"))
		return false;
	class.end = final_digits(class).at;
	return span_equals(class, "jdk.proxy") || span_equals(class, "com.sun.proxy");
}

bool allowlist_is_open_source(const struct allowlist *allowlist, struct span name)
{
	if (is_generated_for_another(name))
		return is_nameless_proxy(name);

	/* The longest package that is listed decides. */
	bool is_open = false;
	for (const char *at = name.at; at <= name.end && at <= name.at + WORD_MAX_BYTES; at++) {
		if (at < name.end && *at != '.')
			continue;
		uint32_t lists = vocabulary_find(allowlist->listed, (struct span){name.at, at});
		if (lists & (WORD_OPEN_PACKAGE | WORD_SITE_PACKAGE | WORD_CLOSED_PACKAGE))
			is_open = lists & (WORD_OPEN_PACKAGE | WORD_SITE_PACKAGE);
	}
	return is_open && span_is_alnum_or(name, "._$/+[]");
}

void allowlist_deinit(struct allowlist *allowlist)
{
	vocabulary_deinit(&allowlist->learned);
	table_deinit(&allowlist->literals);
	similar_names_deinit(&allowlist->similar_names);
}

uint32_t allowlist_find_word(const struct allowlist *allowlist, struct span word)
{
	uint32_t lists = vocabulary_find(allowlist->listed, word);
	if (lists & WORD_KNOWN)
		return lists;
	if (vocabulary_find_stem(allowlist->listed, word) & WORD_KNOWN)
		return lists | WORD_TECHNICAL;
	return lists | vocabulary_find(&allowlist->learned, word) |
	       (vocabulary_find_stem(&allowlist->learned, word) & WORD_FROM_CODE);
}

bool allowlist_take_literal(const struct allowlist *allowlist, struct span *text)
{
	const struct span *literals = allowlist->literals.rows;
	for (uint32_t i = 0; i < allowlist->literals.count; i++) {
		size_t length = span_length(literals[i]);
		if (length <= span_length(*text) &&
		    strncasecmp(text->at, literals[i].at, length) == 0 &&
		    (length == span_length(*text) || !is_word_character(text->at[length]))) {
			text->at += length;
			return true;
		}
	}
	return false;
}
