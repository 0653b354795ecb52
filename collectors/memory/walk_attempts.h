/* Decides whether an attempt to walk a changing heap is whole, and which of several is the best. */
#ifndef JDIAG_COLLECTORS_MEMORY_WALK_ATTEMPTS_H
#define JDIAG_COLLECTORS_MEMORY_WALK_ATTEMPTS_H

#include "heap/walk.h"

struct walk_attempt {
	struct heap_walk_totals totals;
	uint64_t heap_bytes; /* in use, by the JVM's counters; 0 if not known */
	bool saw_collection;
	bool is_thrashing; /* then the heap has little garbage, and all of it may move */
	bool many_moved;
	bool is_concurrent; /* the collector moves objects while the program runs */
	bool was_quick;	    /* repeating it costs little */
};

/* A zeroed struct has seen no attempt. */
struct walk_attempts {
	struct heap_walk_totals previous, best;
	uint64_t best_score;
	unsigned count;
	unsigned agreements; /* of the latest attempts, one after another */
};

/* Adds an attempt that came to its end. Returns whether it is whole. */
bool walk_attempts_add(struct walk_attempts *attempts, const struct walk_attempt *attempt);

/* Whether a whole result is likely to be improved by one more attempt, at little cost. */
bool walk_attempts_want_another(const struct walk_attempts *attempts,
				const struct walk_attempt *latest);

/* Higher is better. It is for choosing among attempts that are not whole. */
uint64_t walk_attempt_score(const struct walk_attempt *attempt);

#endif
