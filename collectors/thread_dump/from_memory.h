/*
 * A thread dump that is read from the JVM's memory, with no safepoint. The threads are read one
 * after the other: first those that hold a lock which others wait for, then those that wait, then
 * the rest. A deadlock is reported only if a second reading confirms it.
 */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_FROM_MEMORY_H
#define JDIAG_COLLECTORS_THREAD_DUMP_FROM_MEMORY_H

#include "collectors/session/dump_builder.h"

/* A zeroed one may be deinitialised. */
struct memory_dump {
	struct capture_session *session;
	bool is_detailed;
	struct dump_builder builder;
	struct table slots;    /* one for each thread, in the kernel's order */
	struct table monitors; /* the object address at which each was first seen */
	uint32_t round;	       /* enum round */
	uint32_t next;	       /* slot */
	uint32_t deferred;     /* slots that this round has left for a retry */
	uint64_t gc_epoch;     /* when the holders were found */
	int64_t restart_until_ns;
	int64_t retrying_since_ns;
	bool is_safepoint_pending; /* at the start, and at every check since */
	int64_t pending_until_ns;
	struct error why_incomplete;
};

/* See dump_entry_read for `is_detailed`. */
void memory_dump_begin(struct memory_dump *dump, struct capture_session *session, bool is_detailed);

/* Works for some milliseconds. Returns true, having set a deadline, if there is more to do. */
bool memory_dump_step(struct memory_dump *dump);

/*
 * Adds the dump to the model; `why_incomplete` says what it lacks, and why. For a detailed dump,
 * returns the tid of a thread that was blocking a safepoint the whole time. Otherwise returns 0.
 */
uint32_t memory_dump_end(struct memory_dump *dump, struct error *why_incomplete);
void memory_dump_deinit(struct memory_dump *dump);

#endif
