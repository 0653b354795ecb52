/* The rule for file descriptors that accumulate, or that are near their limit. */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/memory_owner.h"
#include "analysis/rules/preconditions.h"

#define OPENS_ANY_SOCKET (ROLE_OPENS_SOCKET | ROLE_CONNECTS)

/* The kind that grows fastest, or else the most numerous; NULL if the kinds are not known. */
static const struct amount *main_kind(const struct breakdown *descriptors, bool grows)
{
	const struct amount *best = descriptors->count ? &descriptors->parts[0] : NULL;
	for (uint32_t i = 1; grows && i < descriptors->count; i++)
		if (descriptors->parts[i].trend.per_second > best->trend.per_second)
			best = &descriptors->parts[i];
	return best;
}

static role_set roles_that_open(const struct amount *kind)
{
	enum metric_id metric = kind ? kind->metric : METRIC_FD_OTHER;
	if (metric == METRIC_FD_FILES || metric == METRIC_FD_DELETED_FILES)
		return ROLE_OPENS_FILE;
	if (metric == METRIC_FD_DIRECTORIES)
		return ROLE_OPENS_DIRECTORY;
	if (metric == METRIC_FD_PIPES || metric == METRIC_FD_EVENTS)
		return ROLE_OPENS_PIPE;
	return metric == METRIC_FD_OTHER
		       ? ROLE_OPENS_FILE | ROLE_OPENS_DIRECTORY | OPENS_ANY_SOCKET | ROLE_OPENS_PIPE
		       : OPENS_ANY_SOCKET;
}

/* Some descriptors have no FileDescriptor object, so a retainer must have many of them. */
static struct memory_owner find_owner(const struct rule_context *ctx, const struct amount *kind,
				      bool grows)
{
	const struct trend *all = &ctx->memory.descriptors.total.trend;
	const struct retainer *retainer = growing_retainer(ctx, RESOURCE_KIND_DESCRIPTOR);
	if (!grows || !has_two_walks(ctx)) {
		retainer = main_retainer(ctx, RESOURCE_KIND_DESCRIPTOR);
		if (retainer && (double)retainer->objects < all->last * DESCRIPTOR_OWNER_SHARE)
			retainer = NULL;
	} else if (retainer && retainers_rate(&ctx->retainers, retainer->growth_objects) <
				       all->per_second * DESCRIPTOR_OWNER_SHARE) {
		retainer = NULL;
	}
	return (struct memory_owner){retainer, find_creation_site(ctx, roles_that_open(kind),
								  ROLE_LOADS_CLASS, retainer)};
}

/*
 * A server has more connections when it has more clients. A pool has more when calls are slow, up
 * to one for each thread.
 */
static bool may_be_in_use(const struct rule_context *ctx, const struct amount *kind,
			  const struct memory_owner *owner)
{
	const struct amount *all = &ctx->memory.descriptors.total;
	if (all->limit > 0 &&
	    all->limit - all->trend.last < all->trend.per_second * DESCRIPTOR_URGENT_SECONDS)
		return false;
	if (owner->retainer && retainer_is_cache(ctx, owner->retainer, RESOURCE_KIND_DESCRIPTOR))
		return true;
	if (!kind || kind->metric != METRIC_FD_TCP_ESTABLISHED)
		return false;
	double threads = trend_of(ctx->analysis->view, METRIC_THREADS).last;
	if (!owner->retainer)
		return !owner->creation.site ||
		       kind->trend.last - kind->trend.first <= threads * CONNECTIONS_PER_THREAD;
	bool is_client = owner->creation.is_in_retainer ||
			 retainer_origin(ctx, owner->retainer) == ORIGIN_APPLICATION;
	return !is_client || (double)owner->retainer->objects <= threads * CONNECTIONS_PER_THREAD;
}

static void add_descriptor_evidence(struct rule_context *ctx, struct finding *finding,
				    const struct amount *kind, bool grows)
{
	const struct amount *all = &ctx->memory.descriptors.total;
	struct formatted limit = format_count((uint64_t)all->limit);
	finding->numbers.count = (uint64_t)MAX(all->trend.last, 0);
	struct formatted count = format_plural(finding->numbers.count, "descriptor");
	if (grows)
		add_evidence(ctx, finding, "%s are open, and %.1f more each second%s", count.text,
			     all->trend.per_second,
			     describe_time_to_limit(ctx, limit.text, all->limit - all->trend.last,
						    all->trend.per_second));
	else
		add_evidence(ctx, finding, "%s are open, and the limit is %s", count.text,
			     limit.text);
	if (kind)
		add_evidence(ctx, finding, "Most of %s are %s, which went from %s to %s",
			     grows ? "the new ones" : "them", kind->name,
			     format_count((uint64_t)MAX(kind->trend.first, 0)).text,
			     format_count((uint64_t)MAX(kind->trend.last, 0)).text);
}

static const char *next_step(enum severity severity, const struct amount *kind)
{
	if (severity == SEVERITY_NOTE)
		return "More clients or slower calls can explain that. If it goes on without "
		       "those, they are not being closed.";
	if (kind && kind->metric == METRIC_FD_DIRECTORIES)
		return "Close the streams of Files.list, walk and find, with try-with-resources.";
	if (kind && kind->metric == METRIC_FD_TCP_CLOSE_WAIT)
		return "The other side has closed these connections. Close them here too, also "
		       "after "
		       "an error.";
	return "Close each one, with try-with-resources. A higher ulimit -n gives more time.";
}

static void find_descriptor_leak(struct rule_context *ctx)
{
	const struct amount *all = &ctx->memory.descriptors.total;
	bool grows = lasting_growth(&all->trend) >=
		     MAX(DESCRIPTOR_LEAK_COUNT, all->trend.last * DESCRIPTOR_LEAK_SHARE);
	bool is_full = all->limit > 0 && all->trend.last >= all->limit * RESOURCE_FULL_SHARE;
	if (!grows && !is_full)
		return;
	const struct amount *kind = main_kind(&ctx->memory.descriptors, grows);
	struct memory_owner owner = find_owner(ctx, kind, grows);
	enum severity severity = is_full			    ? SEVERITY_CRITICAL
				 : may_be_in_use(ctx, kind, &owner) ? SEVERITY_NOTE
								    : SEVERITY_WARNING;
	static const char *const titles[] = {
		[SEVERITY_NOTE] = "Open file descriptors grow",
		[SEVERITY_WARNING] = "Likely leak of file descriptors",
		[SEVERITY_CRITICAL] = "File descriptors are near their limit",
	};
	struct candidate *candidate =
		rule_report(ctx, severity,
			    rule_format(ctx, "%s%s", titles[severity],
					describe_owner(ctx, &owner, "opened in")),
			    next_step(severity, kind));
	add_descriptor_evidence(ctx, &candidate->finding, kind, grows);
	add_resource_owner(ctx, &candidate->finding, &owner, "descriptor", "opened at");
}

const struct verdict_rule rule_descriptor_leak = {
	.kind = KIND_DESCRIPTOR_LEAK,
	.profile = PROFILE_RESOURCES,
	.check = "descriptor leak",
	.unavailable_reason = needs_descriptor_counts,
	.is_about_memory = true,
	.apply = find_descriptor_leak,
};
