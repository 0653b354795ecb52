/* Finds the known word that is closest to a mistyped one, for "did you mean" hints. */
#ifndef JDIAG_CORE_SPELLING_H
#define JDIAG_CORE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Set `typed`, offer every known word, then read `best`: NULL if none is close. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void spelling_consider(struct suggestion *suggestion, const char *known);

/* The same for a temporary string, which is not stored. Returns whether it is the best so far. */
bool spelling_consider_temporary(struct suggestion *suggestion, const char *known);

#endif
