#include "redact/rules/tokens.h"

#include <ctype.h>

#include "policy/pseudonym.h"
#include "redact/rules/words.h"

/* Any other punctuation, and any control character, begins free text. */
#define SEPARATORS " -_.:#()[]$+|"

#define JOINED_MAX_PARTS 4 /* "Log4j2" is one word of four parts */
#define INNER_MAX_DIGITS 2
#define HEX_MIN_DIGITS 4
#define KEPT_ENDING_MIN_LETTERS 4
#define WORD_MAX_TOKENS 3

struct reader {
	struct tokens *tokens;
	const struct allowlist *allowlist;
	const char *cut; /* where the name was cut, or NULL */
};

struct span tokens_gap(const struct tokens *tokens, size_t index)
{
	return (struct span){index ? tokens->items[index - 1].text.end : tokens->name.at,
			     index < tokens->count ? tokens->items[index].text.at
						   : tokens->name.end};
}

static void add(struct reader *reader, enum token_kind kind, struct span text, uint32_t lists)
{
	if (!span_is_empty(text))
		reader->tokens->items[reader->tokens->count++] = (struct token){text, kind, lists};
}

static bool all_are(struct span text, int (*test)(int))
{
	for (; text.at < text.end; text.at++)
		if (!test((unsigned char)*text.at))
			return false;
	return true;
}

/* Takes the longest run of parts that is one listed word, or else one part. Returns its lists. */
static uint32_t take_longest_word(const struct reader *reader, struct span *rest)
{
	const char *start = rest->at;
	struct span first = take_part(rest), ahead = *rest;
	uint32_t lists = 0;
	for (int parts = 1; parts < JOINED_MAX_PARTS && !span_is_empty(ahead); parts++) {
		struct span joined = {start, take_part(&ahead).end};
		uint32_t found = vocabulary_find(reader->allowlist->listed, joined) & WORD_KNOWN;
		if (found) {
			lists = found;
			*rest = ahead;
		}
	}
	if (lists)
		return lists;
	uint32_t usable = WORD_KNOWN | WORD_FROM_CODE;
	if (first.end == reader->cut)
		usable |= WORD_PREFIX;
	return allowlist_find_word(reader->allowlist, first) & usable;
}

/* How much of a word, such as "acmeExportWorker12", is known. */
struct word_analysis {
	const char *known_from; /* "ExportWorker12" */
	const char *number;	/* "12"; the word's end if it has none */
	uint32_t lists;
	bool is_ambiguous;
};

static struct word_analysis read_parts(const struct reader *reader, struct span word)
{
	struct word_analysis analysis = {.known_from = word.at, .number = word.end};
	for (struct span rest = word; !span_is_empty(rest);) {
		struct span part = {rest.at, NULL};
		uint32_t lists = take_longest_word(reader, &rest);
		part.end = rest.at;
		bool digits = isdigit((unsigned char)*part.at);
		bool after_word = part.at > analysis.known_from;
		bool initial = part.at == word.at && span_length(part) == 1 &&
			       part.end < word.end && isupper((unsigned char)*part.end);
		if (lists) {
			analysis.lists = lists;
			analysis.is_ambiguous |= !(lists & WORD_KNOWN);
		} else if (digits && span_is_empty(rest)) {
			analysis.number = part.at;
		} else if (digits ? !after_word || span_length(part) > INNER_MAX_DIGITS
				  : !initial) {
			analysis.known_from = part.end;
			analysis.is_ambiguous = false;
		}
	}
	return analysis;
}

static bool is_in_place_of_a_secret(const struct reader *reader, struct span piece)
{
	return similar_names_have_secret_at(&reader->allowlist->similar_names, reader->tokens->name,
					    piece, reader->cut);
}

/* The whole of "signal", or the first part of "signalExport". */
static void apply_similar_names(const struct reader *reader, struct span word,
				struct word_analysis *analysis)
{
	struct span rest = word, first = take_part(&rest), known = {word.at, analysis->number};
	if (analysis->known_from != word.at)
		return;
	if (is_in_place_of_a_secret(reader, word) ||
	    (known.end < word.end && is_in_place_of_a_secret(reader, known)))
		analysis->known_from = known.end;
	else if (first.end < known.end && is_in_place_of_a_secret(reader, first))
		analysis->known_from = first.end;
}

static void add_word(struct reader *reader, struct span word)
{
	if (all_are(word, isdigit)) {
		add(reader, TOKEN_NUMBER, word, 0);
		return;
	}
	if (span_length(word) == 1) {
		add(reader, TOKEN_AMBIGUOUS, word, word.end == reader->cut ? WORD_PREFIX : 0);
		return;
	}
	struct word_analysis analysis = read_parts(reader, word);
	apply_similar_names(reader, word, &analysis);
	struct span unknown = {word.at, analysis.known_from};
	struct span known = {analysis.known_from, analysis.number};
	bool hex = span_length(word) >= HEX_MIN_DIGITS && all_are(word, isxdigit) &&
		   !all_are(word, isalpha);
	bool worth_keeping = span_length(known) >= KEPT_ENDING_MIN_LETTERS &&
			     !analysis.is_ambiguous && isupper((unsigned char)*known.at) &&
			     all_are(unknown, isalpha);
	if (hex || (!span_is_empty(unknown) && !worth_keeping)) {
		add(reader, TOKEN_SECRET, word, 0);
		return;
	}
	add(reader, TOKEN_SECRET, unknown, 0);
	add(reader, analysis.is_ambiguous ? TOKEN_AMBIGUOUS : TOKEN_KNOWN, known, analysis.lists);
	add(reader, TOKEN_NUMBER, (struct span){analysis.number, word.end}, 0);
}

/* "bob.smith@", "user=" and "https:/" are part of the free text that follows them. */
static const char *extend_free_text_back(struct tokens *tokens, const char *mark)
{
	if (*mark != '@' && *mark != '=' && (mark == tokens->name.at || mark[-1] != ':'))
		return mark;
	for (; tokens->count; tokens->count--) {
		const struct token *last = &tokens->items[tokens->count - 1];
		struct span gap = tokens_gap(tokens, tokens->count - 1);
		bool counter = last->kind == TOKEN_NUMBER &&
			       (span_equals(gap, "-") || span_equals(gap, "#"));
		if (counter || !span_is_alnum_or((struct span){last->text.end, mark}, "._+:"))
			break;
		mark = last->text.at;
	}
	return mark;
}

/* Where "-export-12" begins in "bob@example.com-export-12", or else the end of the text. */
static const char *find_pool_ending(const struct reader *reader, struct span text)
{
	const char *ending = text.end;
	struct span before = {text.at, final_digits(text).at};
	if (before.end == text.end || !span_take_last(&before, "-"))
		return ending;
	for (const char *dash; (dash = span_find_last(before, '-')) && dash > text.at;) {
		struct span word = {dash + 1, before.end};
		uint32_t lists = allowlist_find_word(reader->allowlist, word);
		if (!(lists & WORD_KNOWN) || lists & WORD_IDENTIFIED)
			break;
		ending = before.end = dash;
	}
	return ending;
}

/* Free text runs to the name's end, unless it stands before the pool's name. */
static void take_free_text(struct reader *reader, struct span *rest, bool may_be_prefix)
{
	struct tokens *tokens = reader->tokens;
	struct span text = {extend_free_text_back(tokens, rest->at), rest->end};
	may_be_prefix &= !span_find((struct span){tokens->name.at, text.at}, ' ');
	for (size_t i = 0; i < tokens->count; i++)
		may_be_prefix &= tokens->items[i].kind != TOKEN_NUMBER;
	if (may_be_prefix)
		text.end = find_pool_ending(reader, (struct span){rest->at, rest->end});
	rest->at = text.end;

	/* A bracket that was opened before the free text is closed after it. */
	struct span gap = {tokens_gap(tokens, tokens->count).at, text.at};
	if (span_find(gap, '['))
		span_take_last(&text, "]");
	else if (span_find(gap, '('))
		span_take_last(&text, ")");
	add(reader, TOKEN_SECRET, text, 0);
}

void tokens_read(struct tokens *tokens, const struct allowlist *allowlist, struct span name,
		 bool cut)
{
	struct reader reader = {tokens, allowlist, cut ? name.end : NULL};
	tokens->name = name;
	tokens->count = 0;
	for (struct span rest = name; !span_is_empty(rest);) {
		const char *start = rest.at;
		if (span_find(span_of(SEPARATORS), *start))
			rest.at++;
		else if (tokens->count + WORD_MAX_TOKENS >= NAME_MAX_TOKENS)
			take_free_text(&reader, &rest, false);
		else if (pseudonym_take(&rest))
			add(&reader, TOKEN_PSEUDONYM, (struct span){start, rest.at}, 0);
		else if (allowlist_take_literal(allowlist, &rest))
			add(&reader, TOKEN_KNOWN, (struct span){start, rest.at}, WORD_LITERAL);
		else if (is_word_character(*start))
			add_word(&reader, take_word(&rest));
		else
			take_free_text(&reader, &rest, true);
	}
}
