/*
 * Confirms deadlocks that involve virtual threads. Waits that were read at different times can look
 * like a cycle, so the threads of each cycle are found again and read right after each other.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H
#define JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H

#include "collectors/vthreads/locks.h"
#include "hotspot/thread_containers.h"

/* Of the newest dump. A zeroed one has none. */
struct deadlock_recheck {
	const struct vthread_locks *locks;
	struct table rows;
	uint32_t left; /* waits that have not been read again */
};

/* Takes the cycles that the dump does not report yet. */
int deadlock_recheck_init(struct deadlock_recheck *recheck, const struct vthread_locks *locks,
			  struct error *err);
void deadlock_recheck_deinit(struct deadlock_recheck *recheck);

/* Call these during a scan of the containers. They return false if a GC has interrupted it. */
bool deadlock_recheck_check_virtual(struct deadlock_recheck *recheck,
				    const struct thread_containers *containers, uint64_t thread);
bool deadlock_recheck_check_platform(struct deadlock_recheck *recheck,
				     const struct thread_containers *containers);

/* Reports the cycles whose every wait has been read again, and is the same. */
int deadlock_recheck_report(struct deadlock_recheck *recheck, struct error *err);

#endif
