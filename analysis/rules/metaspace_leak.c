/* The rule for classes and class loaders that accumulate, and for a metaspace that is full. */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/memory_owner.h"
#include "analysis/rules/preconditions.h"

#define NEXT_LOADERS                                                                               \
	"Reuse the class loader, or drop every reference to its objects. Classes are unloaded "    \
	"only "                                                                                    \
	"together with their loader."

/* HotSpot's own counter changes only at a collection, so the resident size may be ahead of it. */
static const struct trend *metaspace_trend(const struct rule_context *ctx)
{
	const struct amount *resident =
		breakdown_part(&ctx->memory.resident, METRIC_PART_METASPACE);
	return resident->trend.points ? &resident->trend : &ctx->memory.metaspace_used.trend;
}

static void report_metaspace(struct rule_context *ctx, enum severity severity, const char *title,
			     const char *next, const struct memory_owner *owner)
{
	struct candidate *candidate = rule_report(
		ctx, severity,
		rule_format(ctx, "%s%s", title, describe_owner(ctx, owner, "defined in")), next);
	struct finding *finding = &candidate->finding;
	const struct trend *size = metaspace_trend(ctx), *classes = &ctx->memory.classes.trend;
	double limit = ctx->memory.metaspace_used.limit, rate = MAX(size->per_second, 0);
	finding->numbers.bytes_per_second = rate;
	finding->numbers.count = (uint64_t)MAX(classes->last, 0);
	if (size->points && severity == SEVERITY_CRITICAL && limit > 0)
		add_evidence(ctx, finding, "Metaspace is %s of its limit of %s",
			     format_bytes(size->last).text, format_bytes(limit).text);
	else if (size->points)
		add_evidence(ctx, finding, "Metaspace is %s and grows by %s/s%s",
			     format_bytes(size->last).text, format_bytes(rate).text,
			     describe_time_to_limit(ctx, format_bytes(limit).text,
						    limit - size->last, rate));
	if (classes->last > classes->first)
		add_evidence(ctx, finding, "Loaded classes went from %s to %s",
			     format_count((uint64_t)MAX(classes->first, 0)).text,
			     format_count(finding->numbers.count).text);
	if (ctx->memory.gc.metaspace_oom_errors > 0)
		add_evidence(ctx, finding, "The JVM has thrown OutOfMemoryError: Metaspace");
	add_resource_owner(ctx, finding, owner, "class loader", "defined at");
}

static struct memory_owner owner_of_loaders(const struct rule_context *ctx,
					    const struct retainer *retainer)
{
	struct memory_owner owner = {
		retainer, find_creation_site(ctx, ROLE_DEFINES_CLASS, ROLE_LOADS_CLASS, retainer)};
	if (retainer && !owner.creation.site)
		owner.creation = find_creation_site(ctx, ROLE_DEFINES_CLASS, 0, retainer);
	return owner;
}

/* Loaders that are garbage fill it too, but HotSpot unloads those before it fails. */
static bool is_metaspace_full(const struct rule_context *ctx)
{
	const struct amount *used = &ctx->memory.metaspace_used;
	const struct trend *size = metaspace_trend(ctx);
	double least = MIN(size->first, size->last);
	double share = ctx->memory.gc.metaspace_oom_errors > 0 ? HEAP_FULL_SHARE_WHEN_BUSY
							       : RESOURCE_FULL_SHARE;
	struct trend unloaded = trend_of(ctx->analysis->view, METRIC_CLASSES_UNLOADED);
	return used->limit > 0 && least >= used->limit * share &&
	       (ctx->memory.gc.metaspace_oom_errors > 0 || unloaded.last == unloaded.first);
}

/* A starting application loads classes steadily too, but from its class path. */
static void find_generated_classes(struct rule_context *ctx)
{
	struct memory_owner owner = owner_of_loaders(ctx, NULL);
	struct creation_site loading = find_creation_site(ctx, ROLE_LOADS_CLASS, 0, NULL);
	bool is_generated = owner.creation.samples > loading.samples;
	if (!is_generated && model_fact_number(ctx->model, FACT_UPTIME_NS, 0) < WARM_UP_NS)
		return;
	bool has_many_loaders =
		lasting_growth(&ctx->memory.class_loaders.trend) >= METASPACE_LEAK_LOADERS;
	if (has_many_loaders && has_two_walks(ctx))
		report_metaspace(ctx, SEVERITY_NOTE, "Unused classes wait to be unloaded",
				 "Reuse the generated classes, or set -XX:MaxMetaspaceSize so that "
				 "they are unloaded sooner.",
				 &owner);
	else if (is_generated)
		report_metaspace(ctx, SEVERITY_WARNING, "Likely leak of classes in metaspace",
				 "Generate each class once, and reuse it.", &owner);
	else
		report_metaspace(ctx, SEVERITY_NOTE, "Metaspace grows", NEXT_LOOK_AGAIN,
				 &(struct memory_owner){0});
}

static void find_metaspace_leak(struct rule_context *ctx)
{
	const struct trend *classes = &ctx->memory.classes.trend;
	const struct retainer *retainer =
		suspected_retainer(ctx, RESOURCE_KIND_CLASS_LOADER, METASPACE_LEAK_LOADERS);
	bool grows = has_two_walks(ctx) ? !has_trend(classes) || lasting_growth(classes) > 0
					: lasting_growth(&ctx->memory.class_loaders.trend) >=
						  METASPACE_LEAK_LOADERS;
	if (is_metaspace_full(ctx)) {
		retainer = retainer ? retainer : main_retainer(ctx, RESOURCE_KIND_CLASS_LOADER);
		struct memory_owner owner = owner_of_loaders(
			ctx,
			retainer && retainer->objects >= METASPACE_LEAK_LOADERS ? retainer : NULL);
		report_metaspace(ctx, SEVERITY_CRITICAL, "Metaspace is nearly full",
				 owner.retainer
					 ? "Raise -XX:MaxMetaspaceSize for now. " NEXT_LOADERS
					 : "Raise -XX:MaxMetaspaceSize.",
				 &owner);
	} else if (retainer && grows) {
		struct memory_owner owner = owner_of_loaders(ctx, retainer);
		bool is_cache = retainer_is_cache(ctx, retainer, RESOURCE_KIND_CLASS_LOADER);
		report_metaspace(ctx, is_cache ? SEVERITY_NOTE : SEVERITY_WARNING,
				 is_cache ? "Metaspace grows: class loaders"
					  : "Likely leak of metaspace: class loaders",
				 NEXT_LOADERS, &owner);
	} else if (lasting_growth(classes) >= METASPACE_LEAK_CLASSES) {
		find_generated_classes(ctx);
	}
}

const struct verdict_rule rule_metaspace_leak = {
	.kind = KIND_METASPACE_LEAK,
	.profile = PROFILE_RESOURCES,
	.check = CHECK_OFF_HEAP,
	.unavailable_reason = needs_memory_account,
	.is_about_memory = true,
	.apply = find_metaspace_leak,
};
