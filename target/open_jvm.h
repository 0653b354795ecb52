/* Opening a process as a HotSpot JVM, which includes waiting for one that is still starting. */
#ifndef JDIAG_TARGET_OPEN_JVM_H
#define JDIAG_TARGET_OPEN_JVM_H

#include "target/target.h"

/*
 * Opens the process and its cgroup. If the JVM is starting, this waits up to 2.5 s for it, or until
 * `stop_fd` becomes readable. Fails if the process is not a HotSpot JVM, and says what it is.
 */
int target_open_jvm(struct target *target, int pid, int stop_fd, struct error *err);

/* As of the last target_inspect. */
bool target_is_starting(const struct target *target);

#endif
