/* Rules for direct and mapped byte buffers that accumulate, or that have reached their limit. */
#include "analysis/rules/describe.h"
#include "analysis/rules/memory_owner.h"
#include "analysis/rules/preconditions.h"

#define NEXT_DIRECT                                                                                \
	"Reuse the buffers, or drop the references to them. Their memory is freed only when they " \
	"are garbage collected."

static void add_direct_evidence(struct rule_context *ctx, struct finding *finding,
				const struct memory_owner *owner, double per_second)
{
	const struct amount *bytes = &ctx->memory.direct_bytes;
	finding->numbers.bytes_per_second = per_second;
	finding->numbers.count = (uint64_t)ctx->memory.direct_buffers.trend.last;
	if (bytes->trend.points && per_second > 0)
		add_evidence(ctx, finding, "Direct buffers take %s and grow by %s/s%s",
			     format_bytes(bytes->trend.last).text, format_bytes(per_second).text,
			     describe_time_to_limit(ctx, format_bytes(bytes->limit).text,
						    bytes->limit - bytes->trend.last, per_second));
	else if (bytes->trend.points)
		add_evidence(ctx, finding, "Direct buffers take %s of their limit of %s",
			     format_bytes(bytes->trend.last).text, format_bytes(bytes->limit).text);
	add_resource_owner(ctx, finding, owner, "direct buffer", "allocated at");
}

static void report_direct(struct rule_context *ctx, enum severity severity, const char *title,
			  const char *next, const struct retainer *retainer, double per_second)
{
	struct memory_owner owner = {retainer,
				     find_creation_site(ctx, ROLE_ALLOCATES_DIRECT, 0, retainer)};
	struct candidate *candidate = rule_report(
		ctx, severity,
		rule_format(ctx, "%s%s", title, describe_owner(ctx, &owner, "allocated in")), next);
	add_direct_evidence(ctx, &candidate->finding, &owner, per_second);
}

/* Unreachable buffers fill the limit too, but the JDK collects those before it fails. */
static bool is_direct_memory_full(const struct rule_context *ctx)
{
	double limit = ctx->memory.direct_bytes.limit;
	const struct retainer *all = &ctx->retainers.resources[RESOURCE_KIND_DIRECT_BUFFER].total;
	return limit > 0 && (double)all->bytes >= limit * RESOURCE_FULL_SHARE &&
	       ctx->memory.direct_bytes.trend.last >= limit * RESOURCE_FULL_SHARE;
}

static void find_direct_leak(struct rule_context *ctx)
{
	const struct trend *trend = &ctx->memory.direct_bytes.trend;
	const struct retainer *retainer = growing_retainer(ctx, RESOURCE_KIND_DIRECT_BUFFER);
	if (retainer && (double)retainer->growth_bytes < DIRECT_LEAK_BYTES)
		retainer = NULL;
	double kept_rate = retainer ? retainers_rate(&ctx->retainers, retainer->growth_bytes) : 0;
	if (is_direct_memory_full(ctx)) {
		report_direct(ctx, SEVERITY_CRITICAL, "Direct buffers are near their limit",
			      "Raise -XX:MaxDirectMemorySize for now. " NEXT_DIRECT,
			      main_retainer(ctx, RESOURCE_KIND_DIRECT_BUFFER), kept_rate);
		return;
	}
	double growth = lasting_growth(trend);
	if (has_trend(trend) ? growth < DIRECT_LEAK_BYTES : !retainer)
		return;

	/* A pool adds a few large buffers while it warms up. */
	if (retainer) {
		bool is_likely = !retainer_is_cache(ctx, retainer, RESOURCE_KIND_DIRECT_BUFFER) &&
				 (retainer->growth_objects >= DIRECT_LEAK_BUFFERS ||
				  (double)retainer->growth_bytes >= DIRECT_LARGE_LEAK_BYTES);
		report_direct(ctx, is_likely ? SEVERITY_WARNING : SEVERITY_NOTE,
			      is_likely ? "Likely leak of direct buffers" : "Direct buffers grow",
			      NEXT_DIRECT, retainer, kept_rate);
	} else if (has_two_walks(ctx)) {
		report_direct(ctx, SEVERITY_NOTE,
			      "Unused direct buffers wait for garbage collection",
			      "Reuse the buffers, or set -XX:MaxDirectMemorySize to what the "
			      "container has room for.",
			      NULL, trend->per_second);
	} else {
		retainer =
			suspected_retainer(ctx, RESOURCE_KIND_DIRECT_BUFFER, DIRECT_LEAK_BUFFERS);
		if (retainer && ((double)retainer->bytes < trend->last * RETAINER_DOMINANT_SHARE ||
				 retainer_is_cache(ctx, retainer, RESOURCE_KIND_DIRECT_BUFFER)))
			retainer = NULL;
		bool is_likely = retainer || growth >= DIRECT_LARGE_LEAK_BYTES;
		report_direct(
			ctx, is_likely ? SEVERITY_WARNING : SEVERITY_NOTE, "Direct buffers grow",
			retainer ? NEXT_DIRECT
				 : "Run jdiag memory: it shows whether a field keeps them, or "
				   "whether they only wait for garbage collection.",
			retainer, trend->per_second);
	}
}

const struct verdict_rule rule_direct_buffer_leak = {
	.kind = KIND_BUFFER_LEAK,
	.profile = PROFILE_RESOURCES,
	.check = CHECK_OFF_HEAP,
	.unavailable_reason = needs_memory_account,
	.is_about_memory = true,
	.apply = find_direct_leak,
};

static void find_mapped_leak(struct rule_context *ctx)
{
	const struct retainer *retainer = growing_retainer(ctx, RESOURCE_KIND_MAPPED_BUFFER);
	if (!retainer || retainer->growth_objects < MAPPED_LEAK_BUFFERS ||
	    retainer_is_cache(ctx, retainer, RESOURCE_KIND_MAPPED_BUFFER))
		return;
	struct memory_owner owner = {retainer,
				     find_creation_site(ctx, ROLE_MAPS_FILE, 0, retainer)};
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_WARNING,
		rule_format(ctx, "Likely leak of mapped buffers%s",
			    describe_owner(ctx, &owner, "mapped in")),
		"Drop the references to them. A file stays mapped until its buffer is garbage "
		"collected, and a process may have only vm.max_map_count mappings.");
	candidate->finding.numbers.count = (uint64_t)retainer->objects;
	candidate->finding.numbers.bytes_per_second =
		retainers_rate(&ctx->retainers, retainer->growth_bytes);
	add_resource_owner(ctx, &candidate->finding, &owner, "mapped buffer", "mapped at");
}

const struct verdict_rule rule_mapped_buffer_leak = {
	.kind = KIND_BUFFER_LEAK,
	.profile = PROFILE_RESOURCES,
	.check = CHECK_OFF_HEAP,
	.unavailable_reason = needs_memory_account,
	.is_about_memory = true,
	.apply = find_mapped_leak,
};
