#include "collectors/plan/plan.h"

#include "target/access.h"

static int check_level(const struct collect_request *request, enum access_level level,
		       struct error *why_not)
{
	if (!(request->forbidden_levels & 1U << level))
		return 0;
	return error_set(why_not, ERROR_REFUSED, NULL,
			 "the policy does not allow the level \"%s\" (allow.levels)",
			 access_level_name(level));
}

struct plan plan_make(const struct target_probe *probe, const struct collect_request *request)
{
	struct plan plan = {.agent_listens = probe->agent_listens};
	if (check_level(request, LEVEL_OUTSIDE, &plan.why_no_memory) == 0)
		check_memory(probe, &plan.why_no_memory);
	if (check_responsive(probe, request, &plan.why_no_attach) < 0) {
		plan.why_no_agent = plan.why_no_attach;
	} else {
		if (check_level(request, LEVEL_ATTACH, &plan.why_no_attach) == 0)
			check_attach(probe, &plan.why_no_attach);
		check_agent(probe, &plan, &plan.why_no_agent);
	}
	if (check_level(request, LEVEL_AGENT, &plan.why_no_agent) == 0 && request->no_agent)
		error_set(&plan.why_no_agent, ERROR_USAGE, NULL, "not used, because of --no-agent");

	plan.level = LEVEL_OUTSIDE;
	if (!plan.why_no_attach.code)
		plan.level = LEVEL_ATTACH;
	if (!plan.why_no_agent.code)
		plan.level = LEVEL_AGENT;
	return plan;
}
