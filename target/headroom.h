/*
 * How many more threads and file descriptors a JVM can create. Answering jdiag needs some of each:
 * HotSpot exits if it cannot start its attach listener thread, and never answers if it cannot open
 * the attach socket.
 */
#ifndef JDIAG_TARGET_HEADROOM_H
#define JDIAG_TARGET_HEADROOM_H

#include "target/target.h"

/* Both functions return this for that many or more, and when the number is unknown. */
#define HEADROOM_MAX 64

/* The lowest of the limits of its cgroup, user, address space, mappings and the kernel. */
int64_t headroom_threads(struct target *target);

int64_t headroom_descriptors(struct target *target);

#endif
