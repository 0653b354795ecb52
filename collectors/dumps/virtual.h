/*
 * Adds to a dump the virtual threads that it does not show, from the JVM's memory. The JDK's own
 * way to list them can crash it (docs/hotspot.md), and is never used.
 */
#ifndef JDIAG_COLLECTORS_DUMPS_VIRTUAL_H
#define JDIAG_COLLECTORS_DUMPS_VIRTUAL_H

#include "collectors/hotspot/containers.h"
#include "collectors/outside/virtual_thread.h"
#include "collectors/run.h"

/* Of the newest dump. A zeroed one may be deinitialised. Not to be moved once it has begun. */
struct virtual_listing {
	struct run *run;
	struct containers containers;
	struct virtual_watcher watcher;
	struct table entries; /* of the dump, by Java id */
	struct table claims;
	uint64_t view; /* the bits that the dump's addresses have beyond an object's identity */
	int64_t began_ns;
	int64_t advanced_ns;
	bool is_complete;
};

/* Whether the JVM seems to have started a virtual thread. */
bool virtual_threads_in_use(struct run *run);

int virtual_listing_begin(struct virtual_listing *listing, struct run *run, struct error *err);

/* Works for some milliseconds. Returns true, having set a deadline, if there is more to do. */
bool virtual_listing_step(struct virtual_listing *listing);

/* Completes the dump with what has been read. Fails, saying why, if that is not every thread. */
int virtual_listing_end(struct virtual_listing *listing, struct error *err);
void virtual_listing_deinit(struct virtual_listing *listing);

#endif
