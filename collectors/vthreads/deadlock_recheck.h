/*
 * Waits that were read at different times can look like a cycle that never was. So the threads of
 * each are sought again, and read once more, one right after the other.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H
#define JDIAG_COLLECTORS_VTHREADS_DEADLOCK_RECHECK_H

#include "collectors/vthreads/locks.h"
#include "hotspot/thread_containers.h"

/* Of the newest dump. A zeroed one has none. */
struct suspects {
	const struct ties *ties;
	struct table rows;
	uint32_t left; /* that are yet to be read again */
};

/* Takes the cycles that the dump does not report yet. */
int suspects_init(struct suspects *suspects, const struct ties *ties, struct error *err);
void suspects_deinit(struct suspects *suspects);

/* Both belong to a turn of the search, and return false if a collection has come between. */
bool suspects_check_virtual(struct suspects *suspects, const struct containers *containers,
			    uint64_t thread);
bool suspects_check_platform(struct suspects *suspects, const struct containers *containers);

/* Reports the cycles whose every wait has been read again, and is the same. */
int suspects_report(struct suspects *suspects, struct error *err);

#endif
