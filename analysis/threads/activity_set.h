/* Some of a study's activities or holds, taken together. */
#ifndef JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H
#define JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H

#include "analysis/threads/thread_analysis.h"

#define AUTO_PARTY __attribute__((cleanup(party_deinit)))

struct party {
	struct study *study;
	struct table members; /* struct activity *, into the study */
	struct table people;
	struct table sights;

	double threads;
	double by_doing[DOING_COUNT];
	double waiting;
	double slow;  /* the part of `waiting` in waits long enough for a user to notice */
	double still; /* the part whose threads never moved */
	double in_requests;
	double mid_task; /* the part known, and not just taken, to be in the middle of work */
	uint64_t samples;
	uint64_t waits;
	double waited_ns;
	int64_t longest_ns;
};

/* An empty one. */
struct party party_of(struct study *study);
void party_deinit(struct party *party);

void party_add(struct party *party, struct activity *activity);

/* What is not explained yet of a group; and what its holders did. */
struct party party_of_group(struct study *study, uint32_t group);
struct party party_of_holders(struct study *study, uint32_t group);

/* The sight with most weight among those of the heaviest site; a zeroed one for an empty party. */
const struct sight *party_typical(const struct party *party);

/* The sites that have a notable part of it. */
struct spread {
	uint32_t count;
	method_id heaviest[3];
};

struct spread party_spread(const struct party *party);

/* The person with most weight, and their share of the party. Not for an empty party. */
uint32_t party_chief(const struct party *party, double *share);

/* That person's pool; NULL for an empty party. */
const struct pool *party_pool(const struct party *party);

/* Whether earlier findings account for most of it. */
bool party_is_explained(const struct party *party);

/*
 * Marks the members as explained; for holds, the activities that they are of. Returns the weight
 * that this newly explains, with that of all who wait for them.
 */
double party_explain(const struct party *party);

#endif
