/* Estimates the pause and the memory that a thread dump would cost the JVM, before it is asked. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_COST_H
#define JDIAG_COLLECTORS_THREAD_DUMP_COST_H

#include "collectors/session/session.h"

struct dump_cost {
	int64_t threads;
	int64_t pause_ns;
	int64_t bytes;		/* of the JVM's memory, for the text */
	bool is_upper_bound;	/* the stack depth is unknown, so the maximum is assumed */
	bool may_wait_for_loop; /* a thread runs code whose counted loops have no safepoint poll */
};

/* From the stacks' sizes if the thread reader is open, and otherwise from the number of threads. */
struct dump_cost dump_cost_estimate(struct capture_session *session);

/* Fails, with the reason, unless the cost is too small to matter. */
int dump_cost_check_small(const struct dump_cost *cost, struct error *why);

/* Fails if it would exceed the pause budget, or bring the JVM close to its memory limit. */
int dump_cost_check_budget(const struct dump_cost *cost, struct capture_session *session,
			   struct error *why);

#endif
