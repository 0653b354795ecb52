/*
 * Which threads have run since the agent's first round of wall-clock samples. While that sampling
 * lasts, what was once read of any other thread is still true; and most threads of most JVMs are
 * idle.
 */
#ifndef JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H
#define JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H

#include <stdbool.h>

#include "core/table.h"

struct active_threads {
	struct table tids;
	uint32_t thread_list_generation; /* of Java threads */
	bool has_first_round;
	int64_t from_ns; /* the sampling's span, in the capture's time; 0 if there is none */
	int64_t until_ns;
};

void active_threads_init(struct active_threads *active);
void active_threads_deinit(struct active_threads *active);

/* A thread has moved, or is to be read every time for some other reason. */
void active_threads_add(struct active_threads *active, uint32_t tid);

/* Whether a first reading of all threads had better wait, so as to be the only one. */
bool active_threads_are_pending(const struct active_threads *active, int64_t time_ns);

/* Their table, or NULL if at this time any thread may have moved. */
const struct table *active_threads_at(const struct active_threads *active, int64_t time_ns);

#endif
