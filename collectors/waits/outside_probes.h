/* Takes the probes of wait_log.h from outside the JVM, through /proc. */
#ifndef JDIAG_COLLECTORS_WAITS_OUTSIDE_PROBES_H
#define JDIAG_COLLECTORS_WAITS_OUTSIDE_PROBES_H

#include "collectors/session/session.h"

#define OUTSIDE_PROBES_MAX 24 /* in one round */

struct outside_probe {
	uint32_t task; /* a row of the tasks */
	int64_t time_ns;
	int64_t runs;
};

/* A zeroed one is ready. */
struct outside_probes {
	struct outside_probe rows[OUTSIDE_PROBES_MAX];
	uint32_t count;
	uint32_t candidates; /* in this round so far */
	uint32_t first;	     /* the candidate that is taken first */
	uint32_t batches;
	bool are_read;
	int64_t due_ns; /* on the monotonic clock */
};

void outside_probes_begin_round(struct outside_probes *probes, int64_t now_ns);

/* Call just before reading the stack of a thread that has run. */
void outside_probes_add(struct outside_probes *probes, const struct tasks *tasks, uint32_t task);

/* When outside_probes_take has results; INT64_MAX if it will have none. */
int64_t outside_probes_due_ns(const struct outside_probes *probes);

/* `task` is a row of the tasks. */
typedef void outside_probe_receiver(void *context, uint32_t task, int64_t lag_ns, bool has_ended);

/* Reads the threads again. `next_round_ns` is on the monotonic clock. */
void outside_probes_take(struct outside_probes *probes, const struct tasks *tasks,
			 int64_t next_round_ns, outside_probe_receiver *receive, void *context);

#endif
