/*
 * Starts another program with posix_spawn. The program gets default signal handling, an empty
 * signal mask, and only the given descriptors, provided that jdiag's others are close-on-exec.
 * The caller must reap the child.
 */
#ifndef JDIAG_CORE_SPAWN_H
#define JDIAG_CORE_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/error.h"

#define SPAWN_FDS 4

struct spawn_config {
	const char *const *argv;    /* ends with NULL; argv[0] is searched for on the PATH */
	const char *extra_variable; /* NAME=VALUE, set on top of jdiag's environment; or NULL */
	int fds[SPAWN_FDS];	    /* become the child's descriptors 0 to 3; -1 means /dev/null */
	bool new_process_group;	    /* so that kill(-pid) also reaches the child's children */
};

int spawn_program(const struct spawn_config *config, pid_t *pid, struct error *err);

#endif
