/* Builds the agent's configuration, and records the outcome of each of its profiles. */
#ifndef JDIAG_COLLECTORS_AGENT_CONFIG_H
#define JDIAG_COLLECTORS_AGENT_CONFIG_H

#include "collectors/agent/samples.h"
#include "collectors/plan/sampling.h"

struct agent_config {
	struct sampling_plan plan;
	struct record_start start;
	bool extends_cpu_for_dumps; /* CPU sampling continues, for thread dumps only */
	uint8_t start_error[EVENT_COUNT];
	struct record_status status; /* the latest */
};

/* Whether the configuration, as planned from the probe so far, needs a new JVMTI environment. */
bool agent_config_would_create_jvmti(struct capture_session *session,
				     const struct record_hello *hello);

/* Fills in `plan` and `start`. */
void agent_config_init(struct agent_config *config, struct capture_session *session,
		       const struct record_hello *hello);

/* Describes the profiles in the model, and adds their outcomes and their cost. */
void agent_outcomes_record(const struct agent_config *config, struct capture_session *session);

#endif
