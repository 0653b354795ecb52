/*
 * Finds out whether the JVM is at a safepoint. VMStructs does not describe
 * SafepointSynchronize::_state, so it is found by its ELF symbol. If libjvm is stripped, the owner
 * of Threads_lock is used instead, because the VM thread holds that lock throughout a safepoint.
 */
#ifndef JDIAG_HOTSPOT_SAFEPOINT_H
#define JDIAG_HOTSPOT_SAFEPOINT_H

#include "hotspot/objects.h"
#include "proc/elf/libraries.h"

enum safepoint_state {
	SAFEPOINT_UNKNOWN,
	SAFEPOINT_NONE,
	SAFEPOINT_PENDING, /* some threads have not stopped yet */
	SAFEPOINT_REACHED,
};

/* Whether a safepoint is known to have begun, so that Java threads are stopping or stopped. */
static inline bool safepoint_is_in_progress(enum safepoint_state state)
{
	return state == SAFEPOINT_PENDING || state == SAFEPOINT_REACHED;
}

/* The address to read. At most one is set; with neither, the state is SAFEPOINT_UNKNOWN. */
struct safepoint_probe {
	uint64_t state_at;
	uint64_t lock_owner_at;
};

void safepoint_probe_init(struct safepoint_probe *probe, struct libraries *libraries,
			  const struct hotspot *vm);

enum safepoint_state safepoint_read(const struct safepoint_probe *probe,
				    const struct objects *objects);

#endif
