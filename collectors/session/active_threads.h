/*
 * The set of threads that have run since the agent's first round of wall-clock samples. While that
 * sampling lasts, all other threads are unchanged and need to be read only once. In most JVMs that
 * is most threads.
 */
#ifndef JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H
#define JDIAG_COLLECTORS_SESSION_ACTIVE_THREADS_H

#include <stdbool.h>

#include "core/table.h"

struct active_threads {
	struct table tids;
	uint32_t thread_list_generation; /* goes up when a Java thread starts or ends */
	bool has_first_round;
	int64_t from_ns; /* the time range of the sampling; 0 if there is none */
	int64_t until_ns;
};

void active_threads_init(struct active_threads *active);
void active_threads_deinit(struct active_threads *active);

/* The thread has run, or must be read every time for some other reason. */
void active_threads_add(struct active_threads *active, uint32_t tid);

/* Whether the set is about to be known. Waiting for it saves a second reading of all threads. */
bool active_threads_are_pending(const struct active_threads *active, int64_t time_ns);

/* The table of tids, or NULL if at this time any thread may have run. */
const struct table *active_threads_at(const struct active_threads *active, int64_t time_ns);

#endif
