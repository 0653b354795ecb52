/*
 * Runs the analysis in a child process, so that a crash or a hang there cannot lose a capture that
 * has not been written yet.
 */
#ifndef JDIAG_CORE_ISOLATION_H
#define JDIAG_CORE_ISOLATION_H

#include "core/sink.h"

/* It runs in the child, so only its result and what it writes to `out` and `err` are kept. */
typedef int isolated_work(const void *context, struct sink *out, struct error *err);

/* Whether the user has asked jdiag to stop, given the monotonic time at which the work began. */
typedef bool isolation_urgency(int64_t began_ns);

/* What the parent does while the child works. A zeroed one is nothing. */
struct isolation_meanwhile {
	void (*run)(void *context);
	void *context;
};

/*
 * Appends what the work wrote, even if it then failed. The time limit is a minute, or 5 s once
 * `is_urgent`, which may be NULL, returns true. If no process can be started, the work runs in this
 * one.
 */
int isolation_run(isolated_work *work, const void *context, isolation_urgency *is_urgent,
		  struct isolation_meanwhile meanwhile, struct buffer *out, struct error *err);

#endif
