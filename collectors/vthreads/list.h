/*
 * Adds to a dump the virtual threads that it does not show, from the JVM's memory. The JDK's own
 * way to list them can crash it (docs/hotspot.md), and is never used.
 */
#ifndef JDIAG_COLLECTORS_VTHREADS_LIST_H
#define JDIAG_COLLECTORS_VTHREADS_LIST_H

#include "collectors/session/session.h"
#include "collectors/vthreads/deadlock_recheck.h"

/* Of the newest dump. A zeroed one may be deinitialised. Not to be moved once it has begun. */
struct vthread_list {
	struct capture_session *session;
	struct thread_containers containers;
	struct vthread_reader vthreads;
	struct vthread_locks locks;
	struct deadlock_recheck recheck;
	struct dump before;
	int64_t started_ns;
	int64_t advanced_ns;
	bool is_repeating; /* a complete scan, because the collector moves objects meanwhile */
	bool has_all;	   /* the scans are complete; one more rechecks deadlocks */
	bool has_rechecked;
	uint32_t skipped; /* by the better complete scan */
	struct error failure;
};

/* Whether the JVM has started a virtual thread. The model must have a dump. */
bool vthread_list_is_needed(struct capture_session *session);

int vthread_list_begin(struct vthread_list *list, struct capture_session *session,
		       struct error *err);

/* Works for some milliseconds. Returns true, having set a deadline, if there is more to do. */
bool vthread_list_step(struct vthread_list *list);

/*
 * Completes the dump. Fails, with the reason, if not every thread has been read; those that have
 * are kept only with `keeps_part`.
 */
int vthread_list_end(struct vthread_list *list, bool keeps_part, struct error *err);
void vthread_list_deinit(struct vthread_list *list);

#endif
