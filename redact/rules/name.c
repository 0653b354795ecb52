/*
 * The rule for thread names and similar names. Each token starts as known or secret. Each step
 * below can only make more tokens secret. Each run of secret tokens then becomes one pseudonym. No
 * step treats a pseudonym as a secret, so redacting a second time changes nothing.
 */
#include "redact/rules/rules.h"
#include "redact/rules/thread_factories.h"
#include "redact/rules/tokens.h"

#define PADDED_MAX_DIGITS 3 /* "007" can be a counter; "0412" is an id */
#define PORT_MAX_DIGITS 5
#define HASH_MAX INT32_MAX /* of an object's identity */

struct name {
	const struct allowlist *allowlist;
	struct tokens tokens;
	bool is_truncated;
	bool was_number[NAME_MAX_TOKENS]; /* whether or not it has been hidden since */
};

static bool is_kind(const struct name *name, size_t index, enum token_kind kind)
{
	return index < name->tokens.count && name->tokens.items[index].kind == kind;
}

static bool gap_has(const struct name *name, size_t index, const char *characters)
{
	struct span gap = tokens_gap(&name->tokens, index);
	for (; gap.at < gap.end; gap.at++)
		if (strchr(characters, *gap.at))
			return true;
	return false;
}

static bool gap_is_only(const struct name *name, size_t index, const char *characters)
{
	return span_is_alnum_or(tokens_gap(&name->tokens, index), characters);
}

static void hide(struct name *name, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		name->tokens.items[i].kind = TOKEN_SECRET;
}

static bool is_letter(const struct name *name, size_t index)
{
	return is_kind(name, index, TOKEN_AMBIGUOUS) &&
	       span_length(name->tokens.items[index].text) == 1;
}

/* The text that was cut off may have been a secret, or another number. */
static bool is_last_of_truncated(const struct name *name, size_t index)
{
	return name->is_truncated && index + 1 == name->tokens.count;
}

/* In "tenant-signal" the second word names a tenant, even though it is a known word. */
static void hide_owners(struct name *name)
{
	for (size_t i = 1; i < name->tokens.count; i++)
		if (is_kind(name, i - 1, TOKEN_KNOWN) &&
		    name->tokens.items[i - 1].lists & WORD_OWNER &&
		    (is_kind(name, i, TOKEN_KNOWN) || is_kind(name, i, TOKEN_AMBIGUOUS)) &&
		    !gap_has(name, i, ".") && !is_generic_thread_word(name->tokens.items[i].text))
			hide(name, i, i + 1);
}

/* "Mark Oakes" is one name, even where some method is called "mark". So is "J.R.". */
static void hide_ambiguous_neighbours(struct name *name)
{
	size_t count = name->tokens.count;
	for (size_t i = 1; i < count; i++)
		if (is_letter(name, i - 1) && is_letter(name, i))
			hide(name, i - 1, i + 1);
	for (size_t i = 1; i < count; i++)
		if (is_kind(name, i, TOKEN_AMBIGUOUS) && is_kind(name, i - 1, TOKEN_SECRET) &&
		    (gap_is_only(name, i, " ._") || is_letter(name, i)))
			hide(name, i, i + 1);
	if (count && is_last_of_truncated(name, count - 1) &&
	    is_kind(name, count - 1, TOKEN_AMBIGUOUS) &&
	    !(name->tokens.items[count - 1].lists & WORD_PREFIX))
		hide(name, count - 1, count);
	for (size_t i = count; i-- > 1;)
		if (is_kind(name, i - 1, TOKEN_AMBIGUOUS) && is_kind(name, i, TOKEN_SECRET) &&
		    (gap_is_only(name, i, " ._") || is_letter(name, i - 1)))
			hide(name, i - 1, i);
}

/* Whether the previous token makes even a small number an id, or the end of a secret. */
static bool is_id(const struct name *name, size_t index)
{
	if (is_kind(name, index - 1, TOKEN_SECRET))
		return !gap_has(name, index, "-#_(");
	uint32_t lists = index ? name->tokens.items[index - 1].lists : 0;
	return lists & WORD_IDENTIFIED && !(lists & WORD_COUNTED);
}

/* The lists of the word that is `distance` tokens before, unless it has been hidden. */
static uint32_t lists_before(const struct name *name, size_t index, size_t distance)
{
	return is_kind(name, index - distance, TOKEN_KNOWN)
		       ? name->tokens.items[index - distance].lists
		       : 0;
}

static bool is_counter(const struct name *name, size_t index)
{
	struct span number = name->tokens.items[index].text, rest = number;
	size_t digits = span_length(number);
	uint32_t lists = lists_before(name, index, 1);
	uint64_t value;
	if (!span_take_number(&rest, 10, &value) ||
	    (*number.at == '0' && digits > PADDED_MAX_DIGITS && !(lists & WORD_FINAL)))
		return false;
	if (lists & WORD_HASHED)
		return value <= HASH_MAX;
	if (lists & WORD_COUNTED && digits <= PORT_MAX_DIGITS)
		return true;
	if (digits > COUNTER_MAX_DIGITS)
		return false;
	if (lists & WORD_LITERAL ||
	    (is_kind(name, index - 1, TOKEN_NUMBER) && lists_before(name, index, 2) & WORD_HASHED))
		return true;
	if (!is_id(name, index) &&
	    (value < COUNTER_RANGE ||
	     (number.end == name->tokens.name.end &&
	      similar_names_count_up_to(&name->allowlist->similar_names, name->tokens.name))))
		return true;
	return thread_factories_has_counter_at(name->tokens.name, number.at, name->is_truncated);
}

/*
 * A counter is one number, or two as in "2-1". More in a row can be an address, a date or a phone
 * number.
 */
static void hide_other_numbers(struct name *name)
{
	for (size_t first = 0, end; first < name->tokens.count; first = end) {
		end = first + 1;
		if (!is_kind(name, first, TOKEN_NUMBER))
			continue;
		while (is_kind(name, end, TOKEN_NUMBER) && !gap_has(name, end, ")]|"))
			end++;
		if (end - first > 2 ||
		    (end - first == 2 &&
		     (!gap_is_only(name, end - 1, "-#_") || is_last_of_truncated(name, end - 1)))) {
			hide(name, first, end);
			continue;
		}
		for (size_t i = first; i < end; i++)
			if (!is_counter(name, i))
				hide(name, first, i + 1);
	}
}

/* A number between two secrets is a piece of them, as in a UUID. */
static void hide_enclosed(struct name *name)
{
	for (size_t i = 1; i + 1 < name->tokens.count; i++)
		if (is_kind(name, i, TOKEN_NUMBER) && is_kind(name, i - 1, TOKEN_SECRET) &&
		    is_kind(name, i + 1, TOKEN_SECRET) && !gap_has(name, i + 1, " "))
			hide(name, i, i + 1);
}

/* "housekeeper" after "HikariPool-1", or "task-3" after "XNIO-1". */
static bool continues_pool_name(const struct name *name, size_t first)
{
	for (size_t i = first; i < name->tokens.count; i++) {
		const struct token *token = &name->tokens.items[i];
		bool word = token->kind == TOKEN_KNOWN || (i > first && is_letter(name, i)) ||
			    (token->kind == TOKEN_AMBIGUOUS && token->lists & WORD_PREFIX);
		bool counter = token->kind == TOKEN_NUMBER && i > first && !gap_has(name, i, " ");
		if ((!word && !counter) || gap_has(name, i, "|"))
			return false;
	}
	return true;
}

/* Whether the tokens before `index` end like "exec-7", which always ends a pool's thread name. */
static bool follows_final_counter(const struct name *name, size_t index)
{
	return index > 1 && name->tokens.items[index - 2].lists & WORD_FINAL &&
	       gap_is_only(name, index - 1, "-") &&
	       !(name->tokens.items[index].lists & WORD_LITERAL);
}

/*
 * Text that is set apart after a counter or a '|' is free text, unless it clearly continues the
 * pool's name.
 */
static void hide_text_after_pool_name(struct name *name)
{
	for (size_t i = 1; i < name->tokens.count; i++) {
		bool apart = name->was_number[i - 1] && gap_has(name, i, " :()[]");
		if (gap_has(name, i, "|") ||
		    (apart && (follows_final_counter(name, i) || !continues_pool_name(name, i)))) {
			hide(name, i, name->tokens.count);
			name->was_number[name->tokens.count - 1] = false;
			return;
		}
	}
}

/* In a sentence, the known words among the unknown ones are part of the secret. */
static void hide_inside_a_sentence(struct name *name)
{
	size_t end = name->tokens.count;
	while (end && !is_kind(name, end - 1, TOKEN_SECRET))
		end--;
	for (size_t i = 1; i < end; i++) {
		if (is_kind(name, i, TOKEN_SECRET) && !is_kind(name, i - 1, TOKEN_SECRET) &&
		    gap_has(name, i, " ")) {
			hide(name, i, end);
			return;
		}
	}
}

/* Whether it is the id that tells the threads of a pool apart, so that the rest names the pool. */
static bool is_member_id(const struct name *name, size_t index)
{
	return index + 1 == name->tokens.count && name->was_number[index] &&
	       gap_has(name, index, "-#_") && gap_is_only(name, index, "-#_") &&
	       similar_names_exist(&name->allowlist->similar_names, name->tokens.name);
}

static void write_name(struct redactor *redactor, const struct name *name)
{
	const struct tokens *tokens = &name->tokens;
	for (size_t i = 0; i < tokens->count; i++) {
		struct span gap = tokens_gap(tokens, i), text = tokens->items[i].text;
		rule_keep(redactor, gap);
		if (!is_kind(name, i, TOKEN_SECRET)) {
			rule_keep(redactor, text);
			continue;
		}
		if (i && span_is_empty(gap))
			buffer_append_byte(&redactor->out, ' ');
		while (is_kind(name, i + 1, TOKEN_SECRET) && !is_member_id(name, i + 1))
			text.end = tokens->items[++i].text.end;
		rule_pseudonym(redactor, text);
	}
	rule_keep(redactor, tokens_gap(tokens, tokens->count));
}

static void redact_name(struct redactor *redactor, struct span text, bool cut)
{
	struct name name;
	name.allowlist = redactor->allowlist;
	tokens_read(&name.tokens, name.allowlist, text, cut);
	name.is_truncated = cut;
	for (size_t i = 0; i < name.tokens.count; i++) {
		name.was_number[i] = is_kind(&name, i, TOKEN_NUMBER);
		if (is_kind(&name, i, TOKEN_PSEUDONYM))
			name.is_truncated = false; /* the pseudonym made the name this long */
	}

	hide_owners(&name);
	hide_ambiguous_neighbours(&name);
	hide_other_numbers(&name);
	hide_enclosed(&name);
	hide_text_after_pool_name(&name);
	hide_inside_a_sentence(&name);
	write_name(redactor, &name);
}

void rule_name(struct redactor *redactor, struct span text)
{
	redact_name(redactor, text, false);
}

void rule_cut_name(struct redactor *redactor, struct span text)
{
	redact_name(redactor, text, span_length(text) >= STRING_KERNEL_NAME_BYTES);
}

static void learn_secrets(struct allowlist *allowlist, struct span text)
{
	struct tokens tokens;
	tokens_read(&tokens, allowlist, text, false);
	for (size_t i = 0; i < tokens.count; i++) {
		struct span secret = tokens.items[i].text;
		if (tokens.items[i].kind != TOKEN_SECRET)
			continue;
		while (i + 1 < tokens.count && tokens.items[i + 1].kind == TOKEN_SECRET)
			secret.end = tokens.items[++i].text.end;
		similar_names_add_secret(&allowlist->similar_names, text, secret);
	}
}

void rule_name_learn(struct allowlist *allowlist, const struct strings *strings)
{
	for (string_id id = 1; id < strings_count(strings); id++) {
		const struct string *string = strings_get(strings, id);
		struct span text = span_over(string->text, string->length);
		enum redaction_rule rule = allowlist->rules[string->kind];
		if (rule == RULE_NAME)
			similar_names_add(&allowlist->similar_names, text);
		if (rule == RULE_NAME ||
		    (rule == RULE_CUT_NAME && string->length < STRING_KERNEL_NAME_BYTES))
			learn_secrets(allowlist, text);
	}
	similar_names_finish(&allowlist->similar_names);
}
