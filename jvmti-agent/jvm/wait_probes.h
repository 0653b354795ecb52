/*
 * Measures waits that are shorter than the time between wall-clock rounds. A few milliseconds after
 * some of a round's samples, it reads each thread's CPU clock again. Only the worker uses it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_WAIT_PROBES_H
#define JDIAG_JVMTI_AGENT_JVM_WAIT_PROBES_H

#include "jvmti-agent/shared/agent.h"

#define WAIT_PROBES_MAX 256 /* in one round */

/* A zeroed one is ready. It takes no probes in the first round. */
struct wait_probes {
	uint32_t candidates; /* in this round so far */
	uint32_t first;	     /* the candidate that is taken first */
	uint32_t wanted;
	uint32_t count;
	uint32_t batches;
	bool are_read; /* and not yet sent */
	int64_t due_ns;
	int64_t chosen_ns;
	struct {
		int64_t time_ns;
		int64_t cpu_ns;
	} before[WAIT_PROBES_MAX];
	struct protocol_probe results[WAIT_PROBES_MAX];
};

void wait_probes_begin_round(struct agent_session *session);

/* Call just after a round has found that a thread's CPU clock has moved, to `cpu_ns`. */
void wait_probes_add(struct agent_session *session, const struct thread_slot *slot, int64_t cpu_ns);

/* Call between rounds. Returns the time until it must be called again, at most `next_round_ns`. */
int64_t wait_probes_step(struct agent_session *session, int64_t next_round_ns);

#endif
