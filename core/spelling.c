#include "core/spelling.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

#define WORD_MAX_BYTES 32
#define PREFIX_MIN_BYTES 3

static size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring the case of `typed`. */
static size_t edit_distance(const char *typed, size_t rows, const char *known, size_t columns)
{
	size_t cost[WORD_MAX_BYTES + 1][WORD_MAX_BYTES + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			bool same = tolower((unsigned char)typed[i - 1]) == known[j - 1];
			cost[i][j] = min_size(cost[i - 1][j - 1] + !same,
					      min_size(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && typed[i - 1] == known[j - 2] &&
			    typed[i - 2] == known[j - 1])
				cost[i][j] = min_size(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

void spelling_consider(struct suggestion *suggestion, const char *known)
{
	size_t typed_length = strlen(suggestion->typed), known_length = strlen(known);
	if (typed_length > WORD_MAX_BYTES || known_length > WORD_MAX_BYTES)
		return;

	/*
	 * If several names end in the typed word, such as "dump", the first is the most common one.
	 */
	if (suggestion->best && text_ends_with(suggestion->best, suggestion->typed) &&
	    text_ends_with(known, suggestion->typed))
		return;
	size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
	bool part = typed_length >= PREFIX_MIN_BYTES && strstr(known, suggestion->typed);
	bool close = part || distance <= (known_length + 1) / 3;
	if (close && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}

bool spelling_consider_temporary(struct suggestion *suggestion, const char *known)
{
	struct suggestion alone = {.typed = suggestion->typed};
	spelling_consider(&alone, known);
	if (!alone.best || (suggestion->best && alone.distance >= suggestion->distance))
		return false;
	*suggestion = (struct suggestion){suggestion->typed, "", alone.distance};
	return true;
}
