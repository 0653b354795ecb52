/*
 * Records the locks that virtual threads hold and wait for, in the newest dump.
 * The threads are read one after another, and a collection can move a lock between two of them. So
 * a lock keeps the address that it was first seen at, or is linked to its owner by that thread's
 * id.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_LOCKS_H
#define JDIAG_COLLECTORS_VTHREADS_LOCKS_H

#include "collectors/vthreads/read.h"

/* A zeroed one may be deinitialised. */
struct vthread_locks {
	struct model *model;
	struct vthread_reader *vthreads;
	struct table entries;
	struct table monitors;
	struct table locks_by_address;
	struct table ownerships;
	uint64_t view; /* ZGC's colour bits in the dump's addresses */
};

/* Indexes the threads that the dump already has. */
void vthread_locks_init(struct vthread_locks *locks, struct model *model,
			struct vthread_reader *vthreads);
void vthread_locks_deinit(struct vthread_locks *locks);

bool vthread_locks_has_thread(const struct vthread_locks *locks, uint64_t java_id);

/* For the dump's newest thread, whose walk the stack reader still has. */
void vthread_locks_add_thread(struct vthread_locks *locks, struct dump_thread *thread,
			      const struct vthread_snapshot *seen);

/* Call it after all threads have been added. */
void vthread_locks_give_locks_to_owners(const struct vthread_locks *locks);

/* Whether a new snapshot of the waiter shows it still in that wait. */
bool vthread_locks_is_same_wait(const struct vthread_locks *locks, const struct dump_wait *wait,
				const struct vthread_snapshot *seen);

#endif
