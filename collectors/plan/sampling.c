#include "collectors/plan/sampling.h"

#include "hotspot/releases.h"

#define BIASED "whose stacks are biased towards safepoints"

struct planning {
	const struct target_probe *probe;
	const struct collect_request *request;
	struct agent_capabilities capabilities;
	struct sampling_plan plan;
};

const char *engine_name(enum engine engine)
{
	static const char *const names[] = {"auto", "agct", "copy", "safepoint", "perf"};
	return names[engine];
}

static int check_environment(const struct planning *planning, bool is_named, struct error *why_not)
{
	const struct target_probe *probe = planning->probe;
	if (!planning->capabilities.has_jvmti &&
	    actions_check(probe, ACTION_JVMTI_ENVIRONMENT, is_named, why_not) < 0)
		return -1;
	return actions_check(probe, ACTION_THREAD_EVENTS, is_named, why_not);
}

/* For an action that gives stacks of jmethodIDs. */
static int check_jvmti(const struct planning *planning, enum action action, bool is_named,
		       struct error *why_not)
{
	if (actions_check(planning->probe, action, true, why_not) < 0 ||
	    check_environment(planning, is_named, why_not) < 0 ||
	    actions_check(planning->probe, action, is_named, why_not) < 0)
		return -1;
	return planning->plan.resolves_methods
		       ? actions_check(planning->probe, ACTION_METHOD_NAMES, is_named, why_not)
		       : 0;
}

static int check_engine(const struct planning *planning, enum engine engine, struct error *why_not)
{
	bool is_named = engine == planning->request->engine;
	if (engine == ENGINE_COPY && !planning->capabilities.can_walk)
		return error_set(why_not, ERROR_UNSUPPORTED, NULL,
				 "jdiag cannot walk this JVM's stacks itself");
	if (engine == ENGINE_AGCT && !planning->capabilities.has_agct)
		return error_set(why_not, ERROR_UNSUPPORTED, NULL,
				 "this JVM has no AsyncGetCallTrace");
	if (engine == ENGINE_COPY)
		return 0;
	return check_jvmti(planning, engine == ENGINE_AGCT ? ACTION_AGCT : ACTION_JVMTI_STACKS,
			   is_named, why_not);
}

static void choose_engine(struct planning *planning)
{
	struct sampling_plan *plan = &planning->plan;
	enum engine asked =
		planning->request->engine == ENGINE_PERF ? ENGINE_AUTO : planning->request->engine;
	plan->engine = asked == ENGINE_AUTO ? ENGINE_COPY : asked;
	struct error first, last;
	if (check_engine(planning, plan->engine, &first) == 0) {
		if (plan->engine == ENGINE_SAFEPOINT)
			error_set(&plan->warning, ERROR_UNSUPPORTED, NULL,
				  "the engine is safepoint, " BIASED);
		return;
	}

	static const enum engine preferred[] = {ENGINE_COPY, ENGINE_AGCT, ENGINE_SAFEPOINT};
	for (size_t i = 0; i < COUNT_OF(preferred); i++) {
		plan->engine = preferred[i];
		if (check_engine(planning, plan->engine, &last) < 0)
			continue;
		plan->overrides_engine = asked != ENGINE_AUTO;
		error_set(&plan->warning, ERROR_UNSUPPORTED, NULL, "%s; the engine is %s, %s",
			  first.message, engine_name(plan->engine),
			  plan->engine == ENGINE_SAFEPOINT ? BIASED : "which is equally accurate");
		return;
	}
	struct error ignored;
	bool can_force = check_jvmti(planning, ACTION_JVMTI_STACKS, true, &ignored) == 0;
	plan->engine = ENGINE_COPY;
	error_set(&plan->withheld[PROFILE_CPU], ERROR_UNSUPPORTED,
		  can_force ? "to accept that risk, use --engine safepoint"
			    : "use `jdiag threaddump`",
		  "jdiag cannot walk this JVM's stacks itself, and %s", last.message);
	plan->withheld[PROFILE_WALL] = plan->withheld[PROFILE_CPU];
}

/* Returns whether the agent is to take it. */
static bool choose_profile(struct planning *planning, enum profile_kind kind, enum action action,
			   const char *gain)
{
	const struct profile_request *wanted = &planning->request->profiles[kind];
	struct error *why_not = &planning->plan.withheld[kind], ignored;
	if (!wanted->duration_ns || check_jvmti(planning, action, wanted->named, why_not) == 0)
		return wanted->duration_ns;
	if (check_jvmti(planning, action, true, &ignored) == 0)
		error_set_next(why_not, "to take it anyway, use --%s; it shows %s",
			       profile_name(kind), gain);
	return false;
}

struct sampling_plan sampling_plan_make(const struct target_probe *probe,
					const struct collect_request *request,
					struct agent_capabilities capabilities)
{
	struct planning planning = {probe, request, capabilities, {0}};
	struct sampling_plan *plan = &planning.plan;
	plan->may_interrupt = !known_jvm_bugs_find(probe, ACTION_INTERRUPT, false);
	plan->resolves_methods = !capabilities.can_walk ||
				 !release_has(probe->version.major, FEATURE_METHOD_ID_POINTERS);

	plan->uses_jvmti = check_environment(&planning, false, &(struct error){0}) == 0;
	plan->uses_jvmti |= choose_profile(&planning, PROFILE_ALLOC, ACTION_ALLOCATION_EVENTS,
					   "which code allocates");
	plan->uses_jvmti |= choose_profile(&planning, PROFILE_LIVE, ACTION_ALLOCATION_EVENTS,
					   "which allocations survive");
	plan->uses_jvmti |= choose_profile(&planning, PROFILE_LOCK, ACTION_MONITOR_EVENTS,
					   "each short wait for a monitor");
	choose_engine(&planning);
	plan->uses_jvmti |=
		plan->engine != ENGINE_COPY && (request->profiles[PROFILE_CPU].duration_ns ||
						request->profiles[PROFILE_WALL].duration_ns);
	plan->resolves_methods &= plan->uses_jvmti; /* only its stacks have jmethodIDs */
	return *plan;
}
