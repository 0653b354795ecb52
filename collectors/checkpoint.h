/*
 * A copy of this process, in which the capture can be ended while it goes on here. The copy has no
 * way to reach the JVM, the agent or the envoy. There is one at a time.
 */
#ifndef JDIAG_COLLECTORS_CHECKPOINT_H
#define JDIAG_COLLECTORS_CHECKPOINT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* It starts zeroed. */
struct checkpoints {
	pid_t child;
	uint32_t count;
	int64_t started_ns; /* the last one, in the capture's time */
	int64_t backoff_ns; /* that its cost calls for */
};

/* Returns true in the copy, which must end with checkpoint_leave. */
bool checkpoint_enter_if_due(struct checkpoints *checkpoints, int64_t time_ns, int64_t every_ns);
_Noreturn void checkpoint_leave(void);

/* Ends a copy that is still at work. */
void checkpoints_deinit(struct checkpoints *checkpoints);

#endif
