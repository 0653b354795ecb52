/* Starts another program, with none of jdiag's signal settings or files but those it is given. */
#ifndef JDIAG_CORE_SPAWN_H
#define JDIAG_CORE_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/error.h"

#define SPAWN_FDS 4

struct spawn_config {
	const char *const *words; /* the first is looked for on the PATH; NULL ends them */
	const char *variable;	  /* one more, as NAME=VALUE; may be NULL */
	int fds[SPAWN_FDS];	  /* its own 0 to 3; -1 for /dev/null */
	bool has_own_group;	  /* so that all that it starts can be ended with it */
};

int spawn_program(const struct spawn_config *terms, pid_t *pid, struct error *err);

#endif
