/* What a thread dump would cost a JVM that takes it itself, judged before it is asked. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_COST_H
#define JDIAG_COLLECTORS_THREAD_DUMP_COST_H

#include "collectors/session/session.h"

struct dump_cost {
	int64_t threads;
	int64_t pause_ns;
	int64_t bytes;	     /* of the JVM's memory, for the text */
	bool is_upper_bound; /* the stacks' depth is not known, and the user has not vouched for it
			      */
	bool may_wait_for_loop; /* a thread runs code whose counted loops have no safepoint poll */
};

/* From the stacks' sizes if the observer is open, and else from the number of threads. */
struct dump_cost dump_cost_estimate(struct capture_session *session);

/* Each of these fails, saying why. This one: unless the JVM would hardly notice. */
int dump_cost_check_small(const struct dump_cost *cost, struct error *why);

/* If it would pass the pause budget, or come near the memory limit. */
int dump_cost_check_budget(const struct dump_cost *cost, struct capture_session *session,
			   struct error *why);

#endif
