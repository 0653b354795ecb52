/*
 * Which threads have run since the agent's first round of wall-clock samples. While that sampling
 * lasts, what was once read of any other thread is still true; and most threads of most JVMs are
 * idle.
 */
#ifndef JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H
#define JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H

#include <stdbool.h>

#include "core/table.h"

struct movers {
	struct table tids;
	uint32_t comings_and_goings; /* of Java threads */
	bool has_first_round;
	int64_t from_ns; /* the sampling's span, in the capture's time; 0 if there is none */
	int64_t until_ns;
};

void movers_init(struct movers *movers);
void movers_deinit(struct movers *movers);

/* A thread has moved, or is to be read every time for some other reason. */
void movers_add(struct movers *movers, uint32_t tid);

/* Whether a first reading of all threads had better wait, so as to be the only one. */
bool movers_are_coming(const struct movers *movers, int64_t time_ns);

/* Their table, or NULL if at this time any thread may have moved. */
const struct table *movers_at(const struct movers *movers, int64_t time_ns);

#endif
