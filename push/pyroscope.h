/* A capture's profiles as Pyroscope's Push API wants them. docs/continuous.md has the mapping. */
#ifndef JDIAG_PUSH_PYROSCOPE_H
#define JDIAG_PUSH_PYROSCOPE_H

#include <jansson.h>

#include "cli/invocation.h"

/* Returns how many requests it took, or -1. The policy has allowed it. */
int pyroscope_send(struct invocation *call, const struct capture *capture, const json_t *tags,
		   struct error *err);

#endif
