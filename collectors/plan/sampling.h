/* Choosing what a running agent does: a pure function of the situation and the request. */
#ifndef JDIAG_COLLECTORS_PLAN_SAMPLING_H
#define JDIAG_COLLECTORS_PLAN_SAMPLING_H

#include "collectors/plan/plan.h"

/* What is known once the agent has called. */
struct agent_capabilities {
	bool has_agct;
	bool has_jvmti; /* from an earlier capture, or from the JVM's start */
	bool can_walk;	/* jdiag's own stack walker understands this JVM */
};

struct sampling_plan {
	enum engine engine;
	struct error warning; /* why not the usual engine; ERROR_REFUSED if not the one asked for */
	struct error withheld[PROFILE_COUNT]; /* why the agent is not to take a signal */
	bool uses_jvmti;
	bool resolves_methods; /* the agent does, as jdiag cannot follow a jmethodID itself */
	bool may_interrupt;
};

struct sampling_plan sampling_plan_make(const struct target_probe *probe,
					const struct collect_request *request,
					struct agent_capabilities capabilities);

const char *engine_name(enum engine engine);

#endif
