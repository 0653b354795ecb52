/*
 * The plan of a capture: which kinds of access to the JVM it may use, and which collector provides
 * each profile. All functions are pure.
 */
#ifndef JDIAG_COLLECTORS_PLAN_PLAN_H
#define JDIAG_COLLECTORS_PLAN_PLAN_H

#include "collectors/plan/request.h"
#include "proc/perf/events.h"
#include "target/known_jvm_bugs.h"

/* See plan_add_perf. A zeroed one uses no perf events. */
struct perf_plan {
	bool takes_cpu;
	bool takes_off_cpu;
	enum perf_scope scope;
	struct error why_not; /* why a profile that they could take is not taken by them */
};

/* Each `why_no_*` has the code ERROR_NONE if that kind of access may be used. */
struct plan {
	enum access_level level;
	struct error why_no_agent;
	struct error why_no_attach;
	struct error why_no_memory; /* to read stacks from outside */
	bool agent_listens;
	bool starts_agent;
	bool records_jfr;
	struct perf_plan perf;
};

/* For samples, or in CAPTURE_MEMORY because only the agent can give access to the memory. */
bool plan_wants_agent(const struct target_probe *probe, const struct collect_request *request);

struct plan plan_make(const struct target_probe *probe, const struct collect_request *request);

/* Whether to ask the kernel which perf events it grants. A seccomp filter may punish even that. */
bool plan_wants_perf(const struct collect_request *request);

/* `scope` and `why_none` are from perf_events_probe. This can make the agent unnecessary. */
void plan_add_perf(struct plan *plan, const struct collect_request *request, enum perf_scope scope,
		   const struct error *why_none);

enum agent_phase {
	AGENT_ABSENT, /* not tried, or failed: see why_no_agent */
	AGENT_STARTING,
	AGENT_RUNNING,
	AGENT_ENDED,
};

enum provider {
	PROVIDER_NONE,
	PROVIDER_AGENT,
	PROVIDER_OUTSIDE, /* the outside sampler, or for lock waits the lock holders' collector */
	PROVIDER_JFR,
	PROVIDER_PERF, /* only from session_provider */
};

/*
 * Who provides a profile now. This changes when the agent starts or fails. `agent_profiles` has a
 * bit for each profile that the agent has started. For PROFILE_LOCK the answer is about waits for
 * monitors; waits for java.util.concurrent locks always come from outside.
 */
enum provider plan_provider(const struct plan *plan, enum agent_phase agent,
			    unsigned agent_profiles, enum profile_kind kind);

#endif
