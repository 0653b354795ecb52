/* Making sense of a word that jdiag does not know. */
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

/* The same for a word that does not last: returns whether it is now the best. */
bool spelling_consider_temporary(struct suggestion *suggestion, const char *known);

#endif
