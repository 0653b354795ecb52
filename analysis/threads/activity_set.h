/* Some of a study's activities or holds, taken together. */
#ifndef JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H
#define JDIAG_ANALYSIS_THREADS_ACTIVITY_SET_H

#include "analysis/threads/thread_analysis.h"

#define AUTO_ACTIVITY_SET __attribute__((cleanup(activity_set_deinit)))

struct activity_set {
	struct thread_analysis *analysis;
	struct table members; /* struct activity *, into the study */
	struct table thread_infos;
	struct table stack_states;

	double threads;
	double by_kind[ACTIVITY_KIND_COUNT];
	double waiting;
	double slow;  /* the part of `waiting` in waits long enough for a user to notice */
	double stuck; /* the part whose threads never moved */
	double in_requests;
	double mid_task; /* the part known, and not just taken, to be in the middle of work */
	uint64_t samples;
	uint64_t waits;
	double waited_ns;
	int64_t longest_ns;
};

/* An empty one. */
struct activity_set activity_set_of(struct thread_analysis *analysis);
void activity_set_deinit(struct activity_set *set);

void activity_set_add(struct activity_set *set, struct activity *activity);

/* What is not explained yet of a group; and what its holders did. */
struct activity_set activity_set_of_group(struct thread_analysis *analysis, uint32_t group);
struct activity_set activity_set_of_blockers(struct thread_analysis *analysis, uint32_t group);

/* The sight with most weight among those of the heaviest site; a zeroed one for an empty party. */
const struct stack_state *activity_set_heaviest(const struct activity_set *set);

/* The sites that have a notable part of it. */
struct site_list {
	uint32_t count;
	method_id heaviest[3];
};

struct site_list activity_set_sites(const struct activity_set *set);

/* The person with most weight, and their share of the party. Not for an empty party. */
uint32_t activity_set_top_thread(const struct activity_set *set, double *share);

/* That person's pool; NULL for an empty party. */
const struct thread_pool *activity_set_pool(const struct activity_set *set);

/* Whether earlier findings account for most of it. */
bool activity_set_is_explained(const struct activity_set *set);

/*
 * Marks the members as explained; for holds, the activities that they are of. Returns the weight
 * that this newly explains, with that of all who wait for them.
 */
double activity_set_explain(const struct activity_set *set);

#endif
