/* Chooses the agent's engine and events. A pure function of the probe and the request. */
#ifndef JDIAG_COLLECTORS_PLAN_SAMPLING_H
#define JDIAG_COLLECTORS_PLAN_SAMPLING_H

#include "collectors/plan/plan.h"

/* What is known once the agent has connected. */
struct agent_capabilities {
	bool has_agct;
	bool has_jvmti; /* from an earlier capture, or from the JVM's start */
	bool can_walk;	/* jdiag's own stack walker understands this JVM */
};

struct sampling_plan {
	enum engine engine;
	bool overrides_engine; /* it is not the one that the user asked for */
	struct error warning;  /* why it is not the default or the requested engine */
	struct error withheld[PROFILE_COUNT]; /* why the agent must not take a profile */
	bool uses_jvmti;
	bool resolves_methods; /* the agent does, because jdiag cannot follow a jmethodID itself */
	bool may_interrupt;
};

struct sampling_plan sampling_plan_make(const struct target_probe *probe,
					const struct collect_request *request,
					struct agent_capabilities capabilities);

const char *engine_name(enum engine engine);

#endif
