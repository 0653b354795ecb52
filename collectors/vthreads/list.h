/*
 * Adds to a dump the virtual threads that it does not show, from the JVM's memory. The JDK's own
 * way to list them can crash it (docs/hotspot.md), and is never used.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_LIST_H
#define JDIAG_COLLECTORS_VTHREADS_LIST_H

#include "collectors/session/session.h"
#include "collectors/vthreads/deadlock_recheck.h"

/* Of the newest dump. A zeroed one may be deinitialised. Not to be moved once it has begun. */
struct virtual_listing {
	struct run *run;
	struct containers containers;
	struct virtual_watcher watcher;
	struct ties ties;
	struct suspects suspects;
	struct dump before;
	int64_t began_ns;
	int64_t advanced_ns;
	bool has_all; /* the search has come to its end; it is then repeated for the suspects */
	bool has_sought_suspects;
	uint32_t missed; /* by the first search */
	struct error failure;
};

/* Whether the JVM seems to have started a virtual thread. */
bool virtual_threads_in_use(struct run *run);

int virtual_listing_begin(struct virtual_listing *listing, struct run *run, struct error *err);

/* Works for some milliseconds. Returns true, having set a deadline, if there is more to do. */
bool virtual_listing_step(struct virtual_listing *listing);

/*
 * Completes the dump. Fails, saying why, if not every thread has been read; those that have are
 * kept only with `keeps_part`.
 */
int virtual_listing_end(struct virtual_listing *listing, bool keeps_part, struct error *err);
void virtual_listing_deinit(struct virtual_listing *listing);

#endif
