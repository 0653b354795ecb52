/* The rule for native memory that grows: what comes from malloc, and from anonymous mappings. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/memory_owner.h"
#include "analysis/rules/preconditions.h"

/* A reading may count the same memory in any of these, so only their sum has a reliable trend. */
static const int8_t native_parts[METRIC_COUNT] = {
	[METRIC_PART_UNSAFE] = 1,      [METRIC_PART_JVM_MALLOC] = 1, [METRIC_PART_MALLOC_USED] = 1,
	[METRIC_PART_MALLOC_FREE] = 1, [METRIC_PART_MALLOC] = 1,     [METRIC_PART_OTHER] = 1,
};

static double rise(const struct trend *trend)
{
	return MAX(trend->last - trend->first, 0);
}

static const struct amount *fastest_part(const struct breakdown *breakdown, const int8_t *wanted)
{
	const struct amount *fastest = NULL;
	for (uint32_t i = 0; i < breakdown->count; i++) {
		const struct amount *part = &breakdown->parts[i];
		if ((!wanted || wanted[part->metric]) &&
		    (!fastest || part->trend.per_second > fastest->trend.per_second))
			fastest = part;
	}
	return fastest;
}

static void add_native_evidence(struct rule_context *ctx, struct finding *finding,
				const struct trend *native)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	const struct amount *part = fastest_part(&ctx->memory.resident, native_parts);
	const struct amount *category = fastest_part(&ctx->memory.nmt, NULL);
	finding->numbers.bytes_per_second = native->per_second;
	add_evidence(ctx, finding, "Native memory is %s and grows by %s/s, mostly as \"%s\"%s",
		     format_bytes(native->last).text, format_bytes(MAX(native->per_second, 0)).text,
		     part ? part->name : "other",
		     metrics->working_set > 0
			     ? describe_time_to_limit(ctx, format_bytes(metrics->memory_limit).text,
						      metrics->memory_limit - metrics->working_set,
						      native->per_second)
			     : "");
	if (category && category->trend.per_second >= native->per_second / 2)
		add_evidence(ctx, finding, "Native Memory Tracking counts %s/s of that as \"%s\"",
			     format_bytes(category->trend.per_second).text, category->name);
}

static bool find_zlib_leak(struct rule_context *ctx, const struct trend *native)
{
	enum resource_kind kind = RESOURCE_KIND_DEFLATER;
	const struct retainer *retainer = suspected_retainer(ctx, kind, ZLIB_LEAK_STREAMS);
	if (!retainer) {
		kind = RESOURCE_KIND_INFLATER;
		retainer = suspected_retainer(ctx, kind, ZLIB_LEAK_STREAMS);
	}

	/* Any large application has an Inflater for each of its jar files. */
	bool grows = has_two_walks(ctx)
			     ? !has_trend(native) || lasting_growth(native) >= ZLIB_LEAK_BYTES
			     : lasting_growth(native) >= NATIVE_WARNING_BYTES && retainer &&
				       retainer_origin(ctx, retainer) == ORIGIN_APPLICATION;
	if (!retainer || !grows)
		return false;
	struct memory_owner owner = {
		retainer, find_creation_site(ctx, ROLE_COMPRESSION, ROLE_LOADS_CLASS, retainer)};
	bool is_cache = retainer_is_cache(ctx, retainer, kind);
	struct candidate *candidate = rule_report(
		ctx, is_cache ? SEVERITY_NOTE : SEVERITY_WARNING,
		rule_format(ctx, "%s: %ss%s",
			    is_cache ? "Native memory grows" : "Likely leak of native memory",
			    resource_kind_name(kind), describe_owner(ctx, &owner, "used in")),
		"Call end() on each, or close its stream, when it is no longer needed.");
	candidate->finding.numbers.count = (uint64_t)retainer->objects;
	if (native->seconds > 0)
		add_native_evidence(ctx, &candidate->finding, native);
	add_resource_owner(ctx, &candidate->finding, &owner, resource_kind_name(kind), "used at");
	return true;
}

/* New threads, classes and open directories need native memory too. Other rules report those. */
static double explained_growth(const struct rule_context *ctx)
{
	struct trend threads = trend_of(ctx->analysis->view, METRIC_THREADS);
	const struct amount *directories =
		breakdown_part(&ctx->memory.descriptors, METRIC_FD_DIRECTORIES);
	double bytes = rise(&threads) * NATIVE_BYTES_PER_THREAD +
		       rise(&ctx->memory.classes.trend) * NATIVE_BYTES_PER_CLASS +
		       rise(&directories->trend) * NATIVE_BYTES_PER_DIRECTORY;

	/* If the JVM's counter could not be read, direct buffers are in these parts too. */
	const struct retainer *direct =
		&ctx->retainers.resources[RESOURCE_KIND_DIRECT_BUFFER].total;
	return bytes +
	       (ctx->memory.direct_bytes.trend.points ? 0 : (double)MAX(direct->growth_bytes, 0));
}

static bool is_compiler_warming_up(const struct rule_context *ctx)
{
	const struct trend *code =
		&breakdown_part(&ctx->memory.resident, METRIC_PART_CODE_CACHE)->trend;
	return model_fact_number(ctx->model, FACT_UPTIME_NS, 0) < WARM_UP_NS &&
	       (!code->points || rise(code) >= WARM_UP_CODE_BYTES);
}

static double growth_in_use(const struct rule_context *ctx, const struct trend *native)
{
	int8_t parts[METRIC_COUNT];
	memcpy(parts, native_parts, sizeof parts);
	parts[METRIC_PART_MALLOC_FREE] = 0;
	struct trend in_use = trend_of_weighted(ctx->analysis->view, parts);
	return MIN(lasting_growth(&in_use), lasting_growth(native));
}

static void find_fragmentation(struct rule_context *ctx, const struct trend *native)
{
	const struct amount *unused =
		breakdown_part(&ctx->memory.resident, METRIC_PART_MALLOC_FREE);
	if (MIN(lasting_growth(&unused->trend), lasting_growth(native)) < NATIVE_FREE_BYTES)
		return;
	struct candidate *candidate = rule_report(
		ctx, SEVERITY_NOTE, "Native memory grows: malloc keeps what has been freed",
		"Set MALLOC_ARENA_MAX=2, or run with -XX:TrimNativeHeapInterval=60000.");
	add_native_evidence(ctx, &candidate->finding, native);
}

static void find_native_leak(struct rule_context *ctx)
{
	struct trend native = trend_of_weighted(ctx->analysis->view, native_parts);
	if (find_zlib_leak(ctx, &native))
		return;
	double growth = growth_in_use(ctx, &native) - explained_growth(ctx) -
			(is_compiler_warming_up(ctx) ? WARM_UP_NATIVE_BYTES : 0);
	if (growth < NATIVE_NOTE_BYTES) {
		find_fragmentation(ctx, &native);
		return;
	}
	bool is_likely = growth >= NATIVE_WARNING_BYTES &&
			 native.lasting_per_second >= NATIVE_WARNING_BYTES_PER_SECOND;
	enum severity severity = is_likely ? SEVERITY_WARNING : SEVERITY_NOTE;
	struct memory_owner owner = {
		.creation = find_creation_site(ctx, ROLE_ALLOCATES_NATIVE,
					       ROLE_ALLOCATES_DIRECT | ROLE_LOADS_CLASS, NULL)};
	struct candidate *candidate = rule_report(
		ctx, severity,
		rule_format(ctx, "%s%s",
			    is_likely ? "Likely leak of native memory" : "Native memory grows",
			    describe_owner(ctx, &owner, "probably from")),
		owner.creation.site
			? "Check that this code frees what it allocates, with end(), close() or "
			  "free."
			: "No sample shows the code. Capture for longer, or restart with "
			  "-XX:NativeMemoryTracking=summary to tell the JVM from native "
			  "libraries.");
	add_native_evidence(ctx, &candidate->finding, &native);
	add_resource_owner(ctx, &candidate->finding, &owner, "", "allocated at");
}

const struct verdict_rule rule_native_leak = {
	.kind = KIND_NATIVE_LEAK,
	.profile = PROFILE_RESOURCES,
	.check = CHECK_OFF_HEAP,
	.unavailable_reason = needs_memory_account,
	.is_about_memory = true,
	.apply = find_native_leak,
};
