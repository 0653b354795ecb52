/* What the agent is asked to do, and the account of what it did. */
#ifndef JDIAG_COLLECTORS_AGENT_CONFIG_H
#define JDIAG_COLLECTORS_AGENT_CONFIG_H

#include "collectors/agent/samples.h"
#include "collectors/plan/sampling.h"

struct terms {
	struct sampling_plan plan;
	struct record_start start;
	bool samples_for_dumps; /* CPU samples go on after their time, and are not kept */
	uint8_t refusal[SIGNAL_COUNT];
	struct record_status status; /* the latest */
};

/* Fills in `plan` and `start`. */
void terms_draw_up(struct terms *terms, struct run *run, const struct record_hello *hello);

/* Describes the profiles in the model, and adds their outcomes and their cost. */
void terms_record(const struct terms *terms, struct run *run);

#endif
