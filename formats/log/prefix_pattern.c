#include "formats/log/prefix_pattern.h"

#include <ctype.h>

#include "core/cleanup.h"
#include "core/table.h"

static const char *const levels[] = {"TRACE",	"DEBUG", "INFO",   "NOTICE", "WARN",
				     "WARNING", "ERROR", "SEVERE", "FATAL"};

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

static bool is_letter(char c)
{
	return isalpha((unsigned char)c);
}

/* Whether the digits at `at` belong to the word before them. The T of ISO 8601 is not a word. */
static bool is_part_of_a_name(const char *start, const char *at)
{
	if (at > start && span_find(span_of("-_.["), at[-1]))
		at--;
	return at > start && is_letter(at[-1]) &&
	       !(at[-1] == 'T' && at - 1 > start && is_digit(at[-2]));
}

/* A fraction is part of its number, since some writers leave out one that is zero. */
static const char *end_of_number(struct span text)
{
	const char *at = text.at;
	while (at < text.end &&
	       (is_digit(*at) || (*at == '.' && at + 1 < text.end && is_digit(at[1]))))
		at++;
	return at;
}

struct prefix_pattern prefix_pattern_begin(struct span line, bool loose)
{
	return (struct prefix_pattern){.start = line.at, .rest = line, .loose = loose};
}

bool prefix_pattern_step(struct prefix_pattern *pattern)
{
	struct span token = span_trimmed(pattern->rest);
	if (span_is_empty(token))
		return false;
	const char *end = token.at + 1;
	bool varies = false;
	if (pattern->loose && isalnum((unsigned char)*token.at)) {
		while (end < token.end && isalnum((unsigned char)*end))
			end++;
		varies = true;
	} else if (is_digit(*token.at)) {
		end = end_of_number(token);
		varies = !is_part_of_a_name(pattern->start, token.at);
	} else if (is_letter(*token.at)) {
		while (end < token.end && is_letter(*end))
			end++;
		varies = span_is_one_of((struct span){token.at, end}, levels, COUNT_OF(levels));
	}
	uint64_t pair[] = {pattern->hash, !pattern->loose && is_letter(*token.at)};
	if (!varies)
		pair[1] = table_hash(token.at, (size_t)(end - token.at));
	pattern->hash = table_hash(pair, sizeof pair);
	pattern->rest.at = end;
	pattern->tokens++;
	return true;
}
