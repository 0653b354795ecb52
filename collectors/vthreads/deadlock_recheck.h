/*
 * Waits that were read at different times can look like a cycle that never was. So the threads of
 * each are sought again, and read once more, one right after the other.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H
#define JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H

#include "collectors/vthreads/locks.h"
#include "hotspot/thread_containers.h"

/* Of the newest dump. A zeroed one has none. */
struct deadlock_recheck {
	const struct vthread_locks *locks;
	struct table rows;
	uint32_t left; /* that are yet to be read again */
};

/* Takes the cycles that the dump does not report yet. */
int deadlock_recheck_init(struct deadlock_recheck *recheck, const struct vthread_locks *locks,
			  struct error *err);
void deadlock_recheck_deinit(struct deadlock_recheck *recheck);

/* Both belong to a turn of the search, and return false if a collection has come between. */
bool deadlock_recheck_check_virtual(struct deadlock_recheck *recheck,
				    const struct thread_containers *containers, uint64_t thread);
bool deadlock_recheck_check_platform(struct deadlock_recheck *recheck,
				     const struct thread_containers *containers);

/* Reports the cycles whose every wait has been read again, and is the same. */
int deadlock_recheck_report(struct deadlock_recheck *recheck, struct error *err);

#endif
