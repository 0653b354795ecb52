/*
 * Estimates how many waits no sample saw. The kernel gives each thread's exact total, but not where
 * the waits were. Probes give a rough rate for each stack. So the probes divide the total, and the
 * total corrects the probes. What the probes rule out is left to waits in stacks that no sample
 * saw.
 */
#ifndef JDIAG_COLLECTORS_WAITS_UNSEEN_H
#define JDIAG_COLLECTORS_WAITS_UNSEEN_H

#include "collectors/session/wait_log.h"
#include "core/model/model.h"

struct unseen_waits {
	double count;
	bool is_lower_bound;
};

/*
 * Returns an array with one element for each of the log's places, or NULL for lack of memory. The
 * caller frees it. `ready_ns` is how long a thread usually waits for a core.
 */
struct unseen_waits *unseen_waits_estimate(const struct wait_log *log, const struct model *model,
					   double ready_ns);

/* Whether the thread has two readings of the kernel's counters that can be compared. */
bool waiting_thread_is_counted(const struct waiting_thread *thread);

/* Whether they also say how long it ran and waited for a core. */
bool waiting_thread_has_ready_time(const struct waiting_thread *thread);

/* Whether the first was early enough to cover most of the waits that were seen once. */
bool waiting_thread_counts_cover_waits(const struct waiting_thread *thread);

#endif
