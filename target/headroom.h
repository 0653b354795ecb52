/*
 * What a JVM has left of the things that answering jdiag uses up. HotSpot exits if it cannot start
 * its attach listener's thread, never answers if it cannot open the socket, and throws
 * OutOfMemoryError, with all that -XX:+ExitOnOutOfMemoryError does, if the Thread does not fit.
 */
#ifndef JDIAG_TARGET_HEADROOM_H
#define JDIAG_TARGET_HEADROOM_H

#include "target/target.h"

/* These two give HEADROOM_MAX for that many or more, and where there is no telling. */
#define HEADROOM_MAX 64

/* By its cgroup, its user's limit, its address space, its mappings and the kernel's own limit. */
int64_t headroom_threads(struct target *target);

int64_t headroom_descriptors(struct target *target);

/* Reads the counters again, for 0.3 s if the heap stays full that long. */
bool headroom_heap_is_full(struct perfdata *counters);

/*
 * The narrower rule for the attach listener, which reports an OutOfMemoryError and lets the JVM
 * live: under 4 MiB are free, or the heap is full and an option makes that error fatal. It waits
 * those 0.3 s only before it says yes.
 */
bool headroom_heap_forbids_thread(struct target *target);

/* Whether less than this stays free, in the same way. JFR keeps about 3 MiB, and makes more
 * garbage. */
#define HEADROOM_JFR_HEAP_MIB 16
bool headroom_heap_is_short_for_jfr(struct perfdata *counters);

#endif
