/* Rules for a cgroup that is near its memory limit, had an OOM kill, or is too small for the heap.
 */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define LISTED_PARTS 3

static void add_largest_parts(struct rule_context *ctx, struct finding *finding, const char *whose,
			      const struct breakdown *breakdown)
{
	AUTO_BUFFER struct buffer text = {0};
	for (uint32_t i = 0; i < MIN(breakdown->count, LISTED_PARTS); i++)
		buffer_printf(&text, "%s%s %s", i ? ", " : "", breakdown->parts[i].name,
			      format_bytes(breakdown->parts[i].trend.last).text);
	if (breakdown->count)
		add_evidence(ctx, finding, "The largest parts of %s: %s", whose,
			     buffer_text(&text));
}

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
	const struct breakdown *cgroup = &ctx->memory.cgroup;
	if (cgroup->count && cgroup->parts[0].metric != METRIC_CGROUP_JVM)
		add_largest_parts(ctx, finding, "the container", cgroup);
	add_largest_parts(ctx, finding, "the JVM", &ctx->memory.resident);
}

const struct verdict_rule rule_memory_limit = {
	.kind = KIND_MEMORY_LIMIT,
	.profile = PROFILE_WALL,
	.check = "memory limit",
	.unavailable_reason = needs_cgroup,
	.is_about_memory = true,
	.apply = find_memory_shortage,
};

static void find_heap_too_large(struct rule_context *ctx)
{
	const struct memory_fit *fit = &ctx->memory.fit;
	if (!fit->is_known || fit->fits)
		return;
	struct candidate *candidate =
		rule_report(ctx, SEVERITY_NOTE, "The heap's maximum does not fit the container",
			    "Lower -Xmx or raise the limit. Otherwise the kernel kills the JVM "
			    "before the heap is "
			    "full.");
	add_evidence(ctx, &candidate->finding,
		     "A heap of %s, %s outside it and %s for the rest of the container are %s more "
		     "than the limit of %s",
		     format_bytes(fit->heap_max_bytes).text,
		     format_bytes(fit->outside_heap_bytes).text,
		     format_bytes(fit->others_bytes).text, format_bytes(-fit->spare_bytes).text,
		     format_bytes(fit->limit_bytes).text);
}

const struct verdict_rule rule_memory_fit = {
	.kind = "memory-fit",
	.profile = PROFILE_WALL,
	.apply = find_heap_too_large,
};
