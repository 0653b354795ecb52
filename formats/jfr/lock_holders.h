/*
 * Infers which thread held a monitor while another thread waited for it.
 *
 * A jdk.JavaMonitorEnter event names only the previous owner. When several threads queue for the
 * monitor, that is another waiter, so the chain of previous owners is followed back to the holder.
 * The chain can also end at a thread that took the monitor briefly without waiting, and so left no
 * event. Its stack shows that it is not the holder, and the monitor's usual holder is tried
 * instead.
 */
#ifndef JDIAG_FORMATS_JFR_LOCK_HOLDERS_H
#define JDIAG_FORMATS_JFR_LOCK_HOLDERS_H

#include "core/model/model.h"

/* What one thread did during one time range. */
struct jfr_activity {
	struct sample sample;
	thread_id previous_owner; /* set if it waited for a monitor */
	uint64_t monitor;
};

/*
 * Calls `add` with a PROFILE_HOLDER sample for each wait whose holder is found. `activities` is a
 * table of struct jfr_activity, and this function sorts it.
 */
void jfr_find_lock_holders(const struct model *model, struct table *activities,
			   void (*add)(void *context, struct sample sample), void *context);

#endif
