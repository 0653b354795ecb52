/* The rule for a cgroup that is near its memory limit, or in which a process was OOM-killed. */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

static void find_memory_shortage(struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	double used = metrics->memory_limit > 0 ? metrics->working_set / metrics->memory_limit : 0;
	if (used < MEMORY_NOTE_SHARE && metrics->oom_kills <= 0)
		return;
	enum severity severity = used >= MEMORY_WARNING_SHARE ? SEVERITY_WARNING : SEVERITY_NOTE;
	struct candidate *candidate =
		rule_report(ctx, metrics->oom_kills > 0 ? SEVERITY_CRITICAL : severity,
			    "Memory is near the container's limit",
			    "Raise the limit, or lower -Xmx. Metaspace, thread stacks and direct "
			    "buffers need memory in addition to the heap.");
	struct finding *finding = &candidate->finding;
	finding->numbers.count = (uint64_t)MAX(metrics->oom_kills, 0);
	if (used > 0)
		add_evidence(ctx, finding, "%s %s of its %s%s",
			     model_fact(ctx->model, FACT_MEMORY_LIMIT_SHARED)
				     ? "The JVM's pod or slice uses"
				     : "The container uses",
			     format_bytes(metrics->working_set).text,
			     format_bytes(metrics->memory_limit).text,
			     metrics->heap_committed > 0
				     ? rule_format(ctx, ", of which the heap has %s",
						   format_bytes(metrics->heap_committed).text)
				     : "");
	if (finding->numbers.count)
		add_evidence(ctx, finding, "%s in its cgroup during the capture",
			     format_plural(finding->numbers.count, "OOM kill").text);
}

const struct verdict_rule rule_memory_limit = {
	.kind = "memory-limit",
	.profile = PROFILE_WALL,
	.check = "memory limit",
	.unavailable_reason = needs_cgroup,
	.apply = find_memory_shortage,
};
