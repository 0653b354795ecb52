#include "policy/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MATCH_MAX_STEPS 100000
#define MATCH_MAX_HEAP_KIB 4096

struct pattern {
	pcre2_code *code;
	pcre2_match_context *limits;
	pcre2_match_data *match;
};

int pattern_create(const char *text, struct pattern **pattern, struct error *err)
{
	struct pattern *made = *pattern = calloc(1, sizeof *made);
	if (!made)
		return error_no_memory(err);
	int problem;
	PCRE2_SIZE offset;
	made->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
				   PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &problem,
				   &offset, NULL);
	if (!made->code) {
		PCRE2_UCHAR reason[128];
		pcre2_get_error_message(problem, reason, sizeof reason);
		return error_set(err, ERROR_MALFORMED,
				 "patterns use PCRE2 syntax; in JSON, write each backslash twice",
				 "%s, after %zu bytes of the pattern", (const char *)reason,
				 offset);
	}
	made->limits = pcre2_match_context_create(NULL);
	made->match = pcre2_match_data_create(1, NULL);
	if (!made->limits || !made->match)
		return error_no_memory(err);
	pcre2_set_match_limit(made->limits, MATCH_MAX_STEPS);
	pcre2_set_heap_limit(made->limits, MATCH_MAX_HEAP_KIB);
	return 0;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->limits);
	pcre2_code_free(pattern->code);
	free(pattern);
}

bool pattern_mark(const struct pattern *pattern, struct span text, bool *marks)
{
	size_t length = span_length(text), from = 0;
	const PCRE2_SIZE *found = pcre2_get_ovector_pointer(pattern->match);
	for (; from < length; from = found[1]) {
		/* A result of 0 is a match with more groups than were asked for. */
		int result = pcre2_match(pattern->code, (PCRE2_SPTR)text.at, length, from,
					 PCRE2_NOTEMPTY, pattern->match, pattern->limits);
		if (result == PCRE2_ERROR_NOMATCH)
			break;
		if (result < 0 || found[1] <= from || found[0] > found[1]) {
			memset(marks, true, length);
			return true;
		}
		memset(marks + found[0], true, found[1] - found[0]);
	}
	return from > 0;
}
