/* Passes a file to the JVM as /proc/PID/fd/N, so that nothing is written to its file system. */
#ifndef JDIAG_TARGET_FD_SHARE_H
#define JDIAG_TARGET_FD_SHARE_H

#include "target/target.h"

#define FD_SHARE_PATH_BYTES 128

/* An empty file in memory, or -1. */
int fd_share_create_memfd(const char *name, bool executable);

/*
 * Gives a path by which the JVM can open `fd`, until HELPER_REMOVE_TEMP_FILES. N is `number` if
 * that is free. Fails if the JVM cannot see our processes.
 */
bool fd_share_with_target(struct target *target, int fd, int number,
			  char path[FD_SHARE_PATH_BYTES]);

#endif
