/* Rules for a heap that is full or has been, and for the field that keeps most of a heap. */
#include "analysis/rules/full_heap.h"

#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/memory_owner.h"

#define NEXT_SHRINK                                                                                \
	"Raise -Xmx for now. Then make that field keep less: remove old entries, or give it a "    \
	"limit."

static double heap_oom_errors(const struct gc_facts *gc)
{
	return gc->oom_errors - MAX(gc->metaspace_oom_errors, 0);
}

static double reachable_share(const struct rule_context *ctx)
{
	double limit = ctx->metrics->heap_limit;
	return limit > 0 ? strongly_reachable_bytes(ctx) / limit : 0;
}

bool heap_is_full(const struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	const struct retention_tree *tree = &ctx->retainers.tree;
	bool is_busy = rule_is_gc_busy(ctx);
	double share = is_busy || heap_oom_errors(&ctx->memory.gc) > 0 ? HEAP_FULL_SHARE_WHEN_BUSY
								       : HEAP_FULL_SHARE;
	if (reachable_share(ctx) >= share)
		return true;

	/* What young collections leave may be garbage in the old generation. */
	if (tree->has_walk && !tree->is_estimate && !is_busy &&
	    reachable_share(ctx) < HEAP_MOSTLY_GARBAGE_SHARE)
		return false;
	return metrics->heap_limit > 0 && metrics->heap_floor >= metrics->heap_limit * share &&
	       metrics->collections >= HEAP_FULL_MIN_COLLECTIONS;
}

static const char *describe_largest(struct rule_context *ctx)
{
	const struct retainer *largest = first_retainer(&ctx->retainers.heap.largest);
	return largest && largest->share >= RETAINER_NAMED_SHARE
		       ? rule_format(ctx, ": %s keeps %s", describe_retainer(ctx, largest),
				     format_bytes((double)largest->bytes).text)
		       : "";
}

static const char *next_step(struct rule_context *ctx)
{
	if (*describe_largest(ctx))
		return NEXT_SHRINK;
	return ctx->retainers.tree.has_walk
		       ? "Raise -Xmx. No single field keeps much of the heap."
		       : "Raise -Xmx for now. Before you restart the JVM, run jdiag memory: it "
			 "names "
			 "the field that keeps the heap, and works on a full one.";
}

static void add_oom_evidence(struct rule_context *ctx, struct finding *finding)
{
	double errors = heap_oom_errors(&ctx->memory.gc);
	if (errors > 0)
		add_evidence(ctx, finding, "The JVM has thrown at least %s since it started",
			     format_plural((uint64_t)errors, "OutOfMemoryError").text);
}

static void add_reachable_evidence(struct rule_context *ctx, struct finding *finding)
{
	if (reachable_share(ctx) > 0)
		add_evidence(ctx, finding, "Reachable objects take %s of the heap's maximum of %s",
			     format_bytes(strongly_reachable_bytes(ctx)).text,
			     format_bytes(ctx->metrics->heap_limit).text);
}

struct candidate *full_heap_report(struct rule_context *ctx)
{
	const char *owner = describe_largest(ctx);
	struct candidate *candidate =
		rule_report_as(ctx, &rule_gc_pressure, SEVERITY_CRITICAL,
			       rule_format(ctx, "The heap is nearly full%s",
					   *owner ? owner : " after garbage collection"),
			       next_step(ctx));
	add_largest_retainers(ctx, &candidate->finding);
	candidate->first_merged_evidence = candidate->finding.evidence_count;
	add_reachable_evidence(ctx, &candidate->finding);
	add_oom_evidence(ctx, &candidate->finding);
	return candidate;
}

static void find_out_of_memory(struct rule_context *ctx)
{
	const struct gc_facts *gc = &ctx->memory.gc;
	if (heap_oom_errors(gc) <= 0 || heap_is_full(ctx))
		return;
	bool is_new = gc->new_oom_errors > 0;
	struct candidate *candidate = rule_report(
		ctx, is_new ? SEVERITY_CRITICAL : SEVERITY_NOTE,
		is_new ? "The JVM ran out of heap during the capture"
		       : "The JVM ran out of heap before the capture",
		"Look in its log for the stack of the error, and for threads that died of it. One "
		"large request can be the cause.");
	candidate->finding.numbers.count = (uint64_t)heap_oom_errors(gc);
	add_oom_evidence(ctx, &candidate->finding);
	if (!is_new)
		return;
	add_reachable_evidence(ctx, &candidate->finding);
	add_largest_retainers(ctx, &candidate->finding);
}

const struct verdict_rule rule_out_of_memory = {
	.kind = "out-of-memory",
	.profile = PROFILE_ALLOC,
	.apply = find_out_of_memory,
};

static bool is_retainer_too_large(const struct rule_context *ctx, const struct retainer *largest)
{
	if (retainer_is_cache(ctx, largest, RETENTION_HEAP))
		return false;

	/* A heap dump does not say how large the heap may be. */
	return ctx->metrics->heap_limit > 0 ? reachable_share(ctx) >= HEAP_TIGHT_SHARE
					    : largest->share >= RETAINER_SUSPECT_SHARE;
}

static void find_large_retainer(struct rule_context *ctx)
{
	const struct retainer *largest = first_retainer(&ctx->retainers.heap.largest);
	if (!largest || heap_is_full(ctx) || retainer_is_garbage(ctx, largest) ||
	    largest->share < RETAINER_NAMED_SHARE || (double)largest->bytes < RETAINER_MIN_BYTES)
		return;
	bool is_warning = is_retainer_too_large(ctx, largest);
	if (!is_warning && largest->share < RETAINER_DOMINANT_SHARE)
		return;
	struct candidate *candidate = rule_report(
		ctx, is_warning ? SEVERITY_WARNING : SEVERITY_NOTE,
		is_warning && reachable_share(ctx) > 0
			? rule_format(ctx, "The heap is %s full%s",
				      describe_share(ctx, reachable_share(ctx), 1),
				      describe_largest(ctx))
			: rule_format(ctx, "Most of the heap is in one place%s",
				      describe_largest(ctx)),
		is_warning
			? "If that field is not meant to keep so much, it is a leak: remove old "
			  "entries, or give it a limit. Otherwise make sure that -Xmx leaves room."
			: "");
	add_largest_retainers(ctx, &candidate->finding);
	candidate->first_merged_evidence = candidate->finding.evidence_count;
	add_reachable_evidence(ctx, &candidate->finding);
}

const struct verdict_rule rule_large_retainer = {
	.kind = "heap-retainer",
	.profile = PROFILE_RETAINED,
	.apply = find_large_retainer,
};
