/* One thread of a dump that is read from the JVM's memory: its name, state, stack and locks. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_THREAD_ENTRY_H
#define JDIAG_COLLECTORS_THREAD_DUMP_THREAD_ENTRY_H

#include "collectors/session/session.h"

struct dump_entry {
	struct dump_thread thread;
	bool runs_java;
	bool lacks_stack; /* it was running, and could not be stopped */
	bool has_moved;	  /* the GC moved one of its objects during the reading */

	uint64_t monitor; /* the ObjectMonitor of the first lock, if the thread waits for one */
	size_t lock_count;
	struct dump_lock locks[WALK_MAX_MONITORS + 2];
};

/*
 * With `is_detailed` it has native frames too, for which any running thread is stopped for a
 * moment. Without it, only a thread that runs Java code is stopped.
 */
void dump_entry_read(struct capture_session *session, const struct task *task, bool is_detailed,
		     struct dump_entry *entry);

/*
 * Whether, at this moment, one JavaThread waits for a monitor or an exclusive lock that the other
 * owns.
 */
bool dump_entry_waits_for(struct objects *objects, uint64_t waiter, uint64_t holder);

#endif
