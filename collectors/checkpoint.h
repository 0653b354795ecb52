/*
 * Checkpoints of a long capture. A forked child finishes and saves its copy of the capture, while
 * the parent continues. The child cannot reach the JVM, the agent or the helper process. There is
 * one child at a time.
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
	int64_t backoff_ns; /* the least time until the next, from the cost of the last */
};

/* Returns true in the child, which must end with checkpoint_leave. */
bool checkpoint_enter_if_due(struct checkpoints *checkpoints, int64_t time_ns, int64_t every_ns);
_Noreturn void checkpoint_leave(void);

/* Kills a child that is still running. */
void checkpoints_deinit(struct checkpoints *checkpoints);

#endif
