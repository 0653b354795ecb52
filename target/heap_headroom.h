/*
 * Whether a JVM's heap is too full for jdiag to start anything in it. If a new Thread object does
 * not fit, HotSpot throws OutOfMemoryError, and -XX:+ExitOnOutOfMemoryError makes that fatal.
 *
 * The counters include garbage, and a concurrent collector lets garbage fill the heap. So a
 * shortage counts only if it lasts for 0.3 s. If the first reading shows enough space, the check
 * ends at once.
 */
#ifndef JDIAG_TARGET_HEAP_HEADROOM_H
#define JDIAG_TARGET_HEAP_HEADROOM_H

#include "core/poll_set.h"
#include "target/target.h"

/* JFR keeps about 3 MiB, and makes more than that in garbage. */
#define HEAP_HEADROOM_JFR_MIB 16

enum heap_shortage {
	HEAP_FULL = 1 << 0,

	/*
	 * The narrower rule for the attach listener, whose OutOfMemoryError the JVM survives: the
	 * heap is full, and less than 4 MiB is free or an option makes that error fatal.
	 */
	HEAP_TOO_FULL_FOR_THREAD = 1 << 1,

	HEAP_TOO_FULL_FOR_JFR = 1 << 2, /* less than HEAP_HEADROOM_JFR_MIB is free */

	/*
	 * The narrowest rule, for a heap dump, which nothing else can replace: the listener may
	 * really not fit, and this JVM would not survive that.
	 */
	HEAP_THREAD_COULD_KILL = 1 << 3,
};

struct heap_check {
	unsigned shortages; /* those asked about that every reading has shown */
	int readings;
	int64_t next_ns;
};

/* `shortages` is a set of enum heap_shortage. */
struct heap_check heap_check_begin(unsigned shortages);

/* Returns true, having set a deadline, while the result is not final. Never blocks. */
bool heap_check_step(struct heap_check *check, struct target *target, struct poll_set *polls);

/* A blocking check. Returns those of the shortages that it finds. */
unsigned heap_check_run(struct target *target, unsigned shortages);

#endif
