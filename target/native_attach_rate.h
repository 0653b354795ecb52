/*
 * How often native threads may be attaching to the JVM. HotSpot does not count those separately.
 * So this measures how often any thread starts, in a JVM that has native code other than the JDK's.
 */
#ifndef JDIAG_TARGET_NATIVE_ATTACH_RATE_H
#define JDIAG_TARGET_NATIVE_ATTACH_RATE_H

#include "core/poll_set.h"
#include "target/target.h"

struct native_attach_rate {
	double per_second;  /* an upper estimate; below 0 if the JVM has no counters */
	int64_t started_ns; /* of the measurement; 0 once `per_second` is final */
	int64_t threads_started;
};

/* The result is 0 at once for a JVM that has no such code, or whose JDK has no virtual threads. */
struct native_attach_rate native_attach_rate_begin(const struct target *target);

/* Returns true, having set a deadline, during the 0.2 s of the measurement. Never blocks. */
bool native_attach_rate_step(struct native_attach_rate *rate, const struct target *target,
			     struct poll_set *polls);

/* The same as one blocking call. */
double native_attach_rate_run(const struct target *target);

#endif
