/*
 * Whether the JVM is at a safepoint. HotSpot's tables do not describe the variable that says so. It
 * is found by its symbol; in a stripped libjvm, the owner of Threads_lock tells instead, since the
 * VM thread holds that from the beginning of a safepoint to its end.
 */
#ifndef JDIAG_HOTSPOT_SAFEPOINT_H
#define JDIAG_HOTSPOT_SAFEPOINT_H

#include "hotspot/objects.h"
#include "proc/elf/libraries.h"

enum safepoint_state {
	SAFEPOINT_UNKNOWN,
	SAFEPOINT_NONE,
	SAFEPOINT_PENDING, /* some threads have yet to stop */
	SAFEPOINT_REACHED,
};

/* Whether a safepoint is known to have begun, so that Java threads are stopping or stopped. */
static inline bool safepoint_is_in_progress(enum safepoint_state state)
{
	return state == SAFEPOINT_PENDING || state == SAFEPOINT_REACHED;
}

/* At most one of these is not 0. */
struct safepoint_probe {
	uint64_t state_at;
	uint64_t lock_owner_at;
};

void safepoint_probe_init(struct safepoint_probe *probe, struct libraries *libraries,
			  const struct hotspot *vm);

enum safepoint_state safepoint_read(const struct safepoint_probe *probe,
				    const struct objects *objects);

#endif
