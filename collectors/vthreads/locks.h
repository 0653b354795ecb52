/*
 * The locks that tie virtual threads to each other and to the rest of the newest dump.
 * The threads are read one after another, and a collection can move a lock between two of them. So
 * a lock keeps the address that it was first seen at, or is tied to its owner by that thread's id.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_LOCKS_H
#define JDIAG_COLLECTORS_VTHREADS_LOCKS_H

#include "collectors/vthreads/read.h"

/* A zeroed one may be deinitialised. */
struct ties {
	struct model *model;
	struct virtual_watcher *watcher;
	struct table entries;
	struct table monitors;
	struct table occupants;
	struct table claims;
	uint64_t view; /* the bits that the dump's addresses have beyond an object's identity */
};

/* Takes note of the threads that the dump has already. */
void ties_init(struct ties *ties, struct model *model, struct virtual_watcher *watcher);
void ties_deinit(struct ties *ties);

bool ties_has_thread(const struct ties *ties, uint64_t java_id);

/* For the dump's newest thread, whose walk the stack reader still has. */
void ties_add_thread(struct ties *ties, struct dump_thread *thread,
		     const struct virtual_sighting *seen);

/* For when all the threads are there. */
void ties_give_locks_to_owners(const struct ties *ties);

/* Whether a new sighting of the waiter shows it still in that wait. */
bool ties_is_same_wait(const struct ties *ties, const struct dump_wait *wait,
		       const struct virtual_sighting *seen);

#endif
