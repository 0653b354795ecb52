/*
 * A thread dump that needs no help from the JVM, and no safepoint. The threads are read one after
 * the other: first those that hold a lock which others wait for, then those that wait, then the
 * rest. A deadlock is reported only if it is read again.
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
	struct table monitors; /* the identity under which each was first seen */
	uint32_t round;	       /* over the members */
	uint32_t next;
	uint32_t deferred; /* in this round */
	uint64_t gc_epoch; /* when the holders were found */
	int64_t restart_until_ns;
	int64_t retrying_since_ns;
	bool was_pending; /* a safepoint, at the start */
	struct error why_incomplete;
};

/* See dump_entry_read for `is_detailed`. */
void memory_dump_begin(struct memory_dump *dump, struct capture_session *session, bool is_detailed);

/* Works for some milliseconds. Returns true, having set a deadline, if there is more to do. */
bool memory_dump_step(struct memory_dump *dump);

/*
 * Adds the dump to the model; `shortfall` says what it lacks, and why. A detailed one returns the
 * tid of a thread that was holding up a safepoint all the while, or else 0.
 */
uint32_t memory_dump_end(struct memory_dump *dump, struct error *why_incomplete);
void memory_dump_deinit(struct memory_dump *dump);

#endif
