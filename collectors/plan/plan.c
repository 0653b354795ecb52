#include "collectors/plan/plan.h"

#include "target/access.h"

static int check_level(const struct collect_request *request, enum access_level level,
		       struct error *why_not)
{
	if (!(request->forbidden_levels & 1U << level))
		return 0;
	return error_set(why_not, ERROR_REFUSED, NULL,
			 "the policy does not allow the access level \"%s\" (allow.levels)",
			 access_level_name(level));
}

static void check_attach_and_agent(const struct target_probe *probe,
				   const struct collect_request *request, struct plan *plan)
{
	if (request->outside)
		error_set(&plan->why_no_attach, ERROR_USAGE, NULL,
			  "not used, because of --outside");
	if (request->outside || access_check_running(probe, &plan->why_no_attach) < 0) {
		plan->why_no_agent = plan->why_no_attach;
		return;
	}
	if (check_level(request, LEVEL_ATTACH, &plan->why_no_attach) == 0)
		access_check_attach(probe, &plan->why_no_attach);
	access_check_agent(probe, &plan->why_no_attach, &plan->why_no_agent);
}

bool plan_wants_agent(const struct target_probe *probe, const struct collect_request *request)
{
	if (request->mode != CAPTURE_MEMORY)
		return request_wants_samples(request);
	return !probe->can_read_memory || request->forbidden_levels & 1U << LEVEL_OUTSIDE;
}

struct plan plan_make(const struct target_probe *probe, const struct collect_request *request)
{
	struct plan plan = {.agent_listens = probe->agent_listens};
	if (check_level(request, LEVEL_OUTSIDE, &plan.why_no_memory) == 0)
		access_check_memory(probe, &plan.why_no_memory);
	check_attach_and_agent(probe, request, &plan);
	if (check_level(request, LEVEL_AGENT, &plan.why_no_agent) == 0 && request->no_agent)
		error_set(&plan.why_no_agent, ERROR_USAGE, NULL, "not used, because %s",
			  request->no_agent_reason ? request->no_agent_reason : "of --no-agent");

	bool can_attach = !plan.why_no_attach.code, can_use_agent = !plan.why_no_agent.code;
	plan.level = can_attach ? LEVEL_ATTACH : LEVEL_OUTSIDE;
	if (can_use_agent)
		plan.level = LEVEL_AGENT;

	/* Without attach, an agent that the JVM was started with can give thread dumps. */
	bool dumps_by_agent = plan.agent_listens && !can_attach && request->mode != CAPTURE_MEMORY;
	plan.starts_agent = can_use_agent && (plan_wants_agent(probe, request) || dumps_by_agent);
	plan.records_jfr = can_attach && request->recording && request->jfr_ns;
	return plan;
}

/* A watch has none: an idle CPU would keep waking, and each capture would read the symbols again.
 */
bool plan_wants_perf(const struct collect_request *request)
{
	return request->mode == CAPTURE_PROFILE && request->allows_perf_events &&
	       !(request->forbidden_levels & 1U << LEVEL_OUTSIDE) &&
	       (request->engine == ENGINE_AUTO || request->engine == ENGINE_PERF) &&
	       !request->cross_check &&
	       (request->profiles[PROFILE_CPU].duration_ns ||
		request->profiles[PROFILE_WALL].duration_ns);
}

void plan_add_perf(struct plan *plan, const struct collect_request *request, enum perf_scope scope,
		   const struct error *why_none)
{
	struct perf_plan *perf = &plan->perf;
	bool is_named = request->engine == ENGINE_PERF;
	*perf = (struct perf_plan){.scope = scope};
	if (scope == PERF_SCOPE_NONE)
		perf->why_not = *why_none;
	else if (plan->why_no_memory.code && !plan->starts_agent)
		perf->why_not = plan->why_no_memory;
	else if (scope != PERF_SCOPE_CPUS &&
		 !(is_named && request->profiles[PROFILE_CPU].duration_ns))
		error_set(&perf->why_not, ERROR_PERMISSION,
			  "run jdiag as root, or with CAP_PERFMON",
			  "this user may open perf events only on each thread, where they slow "
			  "context "
			  "switches, so only `--cpu --engine perf` uses them%s",
			  scope == PERF_SCOPE_THREADS ? "" : ", and without kernel frames");
	if (perf->why_not.code)
		return;

	perf->takes_cpu = request->profiles[PROFILE_CPU].duration_ns;
	perf->takes_off_cpu = request->profiles[PROFILE_WALL].duration_ns &&
			      scope == PERF_SCOPE_CPUS && (is_named || !plan->starts_agent);
	bool needs_agent = !is_named || plan->why_no_memory.code;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		needs_agent |= kind != PROFILE_CPU && request->profiles[kind].duration_ns;
	if (plan->starts_agent && !needs_agent) {
		plan->starts_agent = false;
		error_set(&plan->why_no_agent, ERROR_USAGE, NULL,
			  "not used, because of --engine perf");
	}
}

enum provider plan_provider(const struct plan *plan, enum agent_phase agent,
			    unsigned agent_profiles, enum profile_kind kind)
{
	if (agent_profiles & 1U << kind)
		return PROVIDER_AGENT;

	/* A JVM that is slow to start the agent is sampled from outside in the meantime. */
	if (profile_kinds[kind].is_periodic)
		return agent == AGENT_ABSENT || agent == AGENT_STARTING ? PROVIDER_OUTSIDE
									: PROVIDER_NONE;
	if (agent == AGENT_STARTING)
		return PROVIDER_AGENT;
	if (kind == PROFILE_LOCK)
		return PROVIDER_OUTSIDE;
	return kind == PROFILE_ALLOC && plan->records_jfr ? PROVIDER_JFR : PROVIDER_NONE;
}
