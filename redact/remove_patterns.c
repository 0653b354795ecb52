#include "redact/remove_patterns.h"

#include "policy/patterns.h"
#include "policy/pseudonym.h"
#include "redact/rules/words.h"

static bool mark_matches(const struct policy *policy, struct span text, bool *marks)
{
	bool any = false;
	const struct policy_item *item;
	for (; policy; policy = policy->site)
		for (uint32_t i = 0; (item = table_row(&policy->patterns, i)); i++)
			any |= pattern_mark(item->pattern, text, marks);
	return any;
}

static bool is_within_a_word(struct span text, size_t at)
{
	return is_word_character(text.at[at - 1]) && is_word_character(text.at[at]);
}

/* Extends the marks to whole words, so that a pseudonym is never joined to other letters. */
static void widen_marks(struct span text, bool *marks)
{
	size_t length = span_length(text);
	for (size_t i = 1; i < length; i++)
		marks[i] |= marks[i - 1] && is_within_a_word(text, i);
	for (size_t i = length; i-- > 1;)
		marks[i - 1] |= marks[i] && is_within_a_word(text, i);
}

static void unmark_pseudonyms(struct span text, bool *marks)
{
	for (struct span rest = text; !span_is_empty(rest);) {
		const char *start = rest.at;
		if (pseudonym_take(&rest))
			memset(marks + (start - text.at), false, (size_t)(rest.at - start));
		else
			rest.at++;
	}
}

/* In "(ILpkg.Order;)V" the letters before a name are syntax, and not part of its first word. */
static bool mark_classes(const struct policy *policy, struct span descriptor, bool *marks)
{
	bool any = false;
	for (struct span rest = descriptor; !span_is_empty(rest);) {
		struct span name = take_described_class(&rest);
		bool *own = marks + (name.at - descriptor.at);
		any |= mark_matches(policy, name, own);
		widen_marks(name, own);
	}
	return any;
}

bool remove_patterns_mark(const struct policy *policy, const struct string *string,
			  bool marks[STRING_MAX_BYTES])
{
	if (string->kind == STRING_TRUSTED ||
	    (!policy->patterns.count && !(policy->site && policy->site->patterns.count)))
		return false;
	struct span text = span_over(string->text, string->length);
	memset(marks, false, string->length);
	bool any = mark_matches(policy, text, marks);
	if (string->kind == STRING_CLASS && is_descriptor(text))
		any |= mark_classes(policy, text, marks);
	else if (any)
		widen_marks(text, marks);
	if (any)
		unmark_pseudonyms(text, marks);
	return any;
}
