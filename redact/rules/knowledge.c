#include "redact/rules/knowledge.h"

#include <ctype.h>
#include <strings.h>

#include "redact/rules/words.h"

#define DISCLOSED_MIN_LETTERS 3

/* A cut word is kept if there is this little of it, or if this little is missing. */
#define BEGINNING_SLACK 3

static void learn_disclosed(struct knowledge *knowledge, struct span name)
{
	/* What follows a slash is the address of a hidden class. */
	for (name = span_take_until(&name, '/'); !span_is_empty(name);) {
		struct span word = take_word(&name);
		if (span_is_empty(word))
			name.at++;
		while (!span_is_empty(word)) {
			struct span part = take_part(&word);
			if (span_length(part) >= DISCLOSED_MIN_LETTERS &&
			    !isdigit((unsigned char)*part.at))
				vocabulary_add(&knowledge->learnt, part, WORD_DISCLOSED);
		}
	}
}

static void learn_beginnings(struct knowledge *knowledge, struct span word)
{
	size_t whole = span_length(word);
	for (size_t length = 1; length < whole; length++)
		if (length <= BEGINNING_SLACK || whole - length <= BEGINNING_SLACK)
			vocabulary_add(&knowledge->learnt, span_over(word.at, length),
				       WORD_BEGINNING);
}

void knowledge_init(struct knowledge *knowledge, const struct policy *policy)
{
	*knowledge = (struct knowledge){
		.listed = &policy->vocabulary,
		.rules = policy->rules,
		.literals = table_of(sizeof(struct span), 0, VOCABULARY_MAX_WORDS),
	};
	vocabulary_init(&knowledge->learnt);
	siblings_init(&knowledge->siblings);
	const struct word *word;
	for (uint32_t i = 0; (word = table_row(&policy->vocabulary.words, i)); i++) {
		struct span text = word_text(word);
		if (word->lists & WORD_LITERAL)
			table_append(&knowledge->literals, &text);
	}
}

void knowledge_learn(struct knowledge *knowledge, enum string_kind kind, struct span text)
{
	enum rule rule = knowledge->rules[kind];
	if (kind == STRING_CLASS && is_generated_for_another(text))
		return;
	if ((rule == RULE_KEEP && (kind == STRING_CLASS || kind == STRING_METHOD)) ||
	    (rule == RULE_OPEN_CODE && kind == STRING_CLASS && knowledge_is_open(knowledge, text)))
		learn_disclosed(knowledge, text);
	if (rule != RULE_CUT_NAME || knowledge->has_beginnings)
		return;
	knowledge->has_beginnings = true;
	const struct word *word;
	for (uint32_t i = 0; (word = table_row(&knowledge->listed->words, i)); i++)
		if (word->lists & WORD_KNOWN)
			learn_beginnings(knowledge, word_text(word));
}

bool is_generated_for_another(struct span class)
{
	/* These lie in packages that are open, whoever's class or interface they stand for. */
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
	/* And these in the package of any one of the types that they extend or implement. */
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

bool knowledge_is_open(const struct knowledge *knowledge, struct span name)
{
	if (is_generated_for_another(name))
		return is_nameless_proxy(name);

	/* The longest package that is listed decides. */
	bool is_open = false;
	for (const char *at = name.at; at <= name.end && at <= name.at + WORD_MAX_BYTES; at++) {
		if (at < name.end && *at != '.')
			continue;
		uint32_t lists = vocabulary_find(knowledge->listed, (struct span){name.at, at});
		if (lists & (WORD_OPEN_PACKAGE | WORD_SITE_PACKAGE | WORD_CLOSED_PACKAGE))
			is_open = lists & (WORD_OPEN_PACKAGE | WORD_SITE_PACKAGE);
	}
	return is_open && span_is_alnum_or(name, "._$/+[]");
}

void knowledge_deinit(struct knowledge *knowledge)
{
	vocabulary_deinit(&knowledge->learnt);
	table_deinit(&knowledge->literals);
	siblings_deinit(&knowledge->siblings);
}

uint32_t knowledge_of_word(const struct knowledge *knowledge, struct span word)
{
	uint32_t lists = vocabulary_find(knowledge->listed, word);
	if (lists & WORD_KNOWN)
		return lists;
	if (vocabulary_find_stem(knowledge->listed, word) & WORD_KNOWN)
		return lists | WORD_TECHNICAL;
	return lists | vocabulary_find(&knowledge->learnt, word) |
	       (vocabulary_find_stem(&knowledge->learnt, word) & WORD_DISCLOSED);
}

bool knowledge_take_literal(const struct knowledge *knowledge, struct span *text)
{
	const struct span *literals = knowledge->literals.rows;
	for (uint32_t i = 0; i < knowledge->literals.count; i++) {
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
