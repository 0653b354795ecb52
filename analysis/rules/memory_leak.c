/*
 * The rule for leaks in the Java heap. Two heap walks show which field grows, and the surviving
 * samples show whether that growth lasts and which code allocates it. Without the walks it relies
 * on the samples and on the heap's lowest use.
 */
#include <sys/param.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"
#include "analysis/rules/survivors.h"
#include "core/model/sampling_intervals.h"

struct heap_growth {
	const struct retainer *retainer;
	struct survivors survivors;
	double bytes; /* between the walks */
	double bytes_per_second;
};

static stack_id site_of(const struct rule_context *ctx, stack_id stack)
{
	return stack ? classify_stack(ctx->classifier, stack, STATE_RUNNABLE, false).site : 0;
}

static void add_survivor_evidence(struct rule_context *ctx, struct finding *finding,
				  const struct survivors *survivors)
{
	finding->numbers.samples = survivors->samples;
	add_evidence(
		ctx, finding, "%s of %s (%s) survived garbage collection, from %s",
		format_bytes(survivors->line_bytes).text, describe_class(ctx, survivors->class),
		format_plural(survivors->line_samples, "sample").text,
		describe_stack(ctx, finding, survivors->stack, site_of(ctx, survivors->stack)));
}

static const char *describe_time_until_full(struct rule_context *ctx, double used, double rate)
{
	double limit = ctx->metrics->heap_limit;
	if (limit <= 0 || used <= 0 || rate <= 0)
		return "";
	double left_ns = MIN(MAX(limit - used, 0) / rate, 1e8) * 1e9;
	return rule_format(ctx, "; if none is freed, the heap of %s will be full in %s",
			   format_bytes(limit).text, format_age((int64_t)left_ns).text);
}

/* ---- From the samples, and at most one walk ---- */

/* Objects that wait for finalization or lie dead in the old generation survive for a while too. */
static bool heap_confirms(const struct rule_context *ctx, const struct survivors *survivors)
{
	const struct trend *heap = &ctx->memory.heap_used.trend;
	if (!heap->points)
		return true;
	double per_second = has_trend(heap)
				    ? heap->lasting_per_second
				    : ctx->metrics->heap_floor_growth / MAX(heap->seconds, 1);
	per_second = MAX(per_second, ctx->memory.gc.heap_after_gc.trend.lasting_per_second);
	return per_second >= survivors->bytes_per_second * LEAK_CONFIRMED_SHARE;
}

/* If there is one walk: the retainer whose own code allocates these objects, or that has most. */
static const struct retainer *retainer_of_survivors(const struct rule_context *ctx,
						    const struct survivors *survivors)
{
	const struct retainer_list *largest = &ctx->retainers.heap.largest;
	const struct retainer *same_class = NULL;
	for (size_t i = 0; i < largest->count && largest->rows[i].path; i++) {
		const struct retainer *retainer = &largest->rows[i];
		if (stack_is_in_retainer(ctx, survivors->stack, retainer))
			return retainer;
		if (retainer->share >= RETAINER_DOMINANT_SHARE &&
		    retainer_has_class(ctx, retainer, survivors->class))
			same_class = retainer;
	}
	return same_class;
}

static void find_leak_in_samples(struct rule_context *ctx)
{
	struct survivors survivors = find_survivors(ctx, NULL);
	if (!survivors.stack || survivors.bytes < LEAK_NOTE_BYTES)
		return;
	const struct retainer *retainer = retainer_of_survivors(ctx, &survivors);
	if (retainer && (retainer_is_garbage(ctx, retainer) ||
			 retainer_is_cache(ctx, retainer, RETENTION_HEAP)))
		return;
	double limit = ctx->metrics->heap_limit;
	bool is_tight = limit > 0 && ctx->metrics->heap_floor >= limit * HEAP_TIGHT_SHARE;
	bool is_likely = survivors.samples >= LEAK_UNWALKED_SAMPLES &&
			 (is_tight || survivors.bytes >= LEAK_UNWALKED_BYTES) &&
			 heap_confirms(ctx, &survivors);
	struct memory_owner owner = {retainer, {.site = site_of(ctx, survivors.stack)}};
	struct candidate *candidate = rule_report(
		ctx, is_likely ? SEVERITY_WARNING : SEVERITY_NOTE,
		rule_format(ctx, "%s: objects from %s survive%s",
			    is_likely ? "Likely leak" : "Possible leak",
			    describe_method(ctx, owner.creation.site),
			    retainer ? describe_owner(ctx, &owner, "") : ""),
		"Run jdiag memory: it names the field that keeps them, and shows whether that "
		"grows. A bounded cache looks the same in samples.");
	struct finding *finding = &candidate->finding;
	add_owner_causes(ctx, finding, &owner);
	if (retainer)
		add_retainer_evidence(ctx, finding, retainer);
	add_survivor_evidence(ctx, finding, &survivors);
	finding->numbers.bytes_per_second = survivors.bytes_per_second;
	add_evidence(ctx, finding, "Surviving objects from that method grow by %s/s%s",
		     format_bytes(survivors.bytes_per_second).text,
		     describe_time_until_full(ctx, ctx->metrics->heap_floor,
					      survivors.bytes_per_second));
}

/* ---- From two walks ---- */

static struct heap_growth growth_of(const struct rule_context *ctx, const struct retainer *retainer)
{
	return (struct heap_growth){retainer, find_survivors(ctx, retainer),
				    (double)retainer->growth_bytes,
				    retainers_rate(&ctx->retainers, retainer->growth_bytes)};
}

/*
 * A walk measures a field by sampling, so it cannot see a large field grow slowly. But its total is
 * exact. If that grows as fast as objects from the field's own code survive, it is that field.
 */
static struct heap_growth find_slow_growth(const struct rule_context *ctx)
{
	const struct retainer_group *heap = &ctx->retainers.heap;
	double total_rate = retainers_rate(&ctx->retainers, heap->total.growth_bytes);
	for (size_t i = 0; total_rate > 0 && i < heap->largest.count; i++) {
		const struct retainer *retainer = &heap->largest.rows[i];
		if (retainer->share < RETAINER_LISTED_SHARE || !retainer->path)
			break;
		struct survivors survivors = find_survivors(ctx, retainer);
		if (!survivors.stack || (retainer->has_changed && retainer->growth_bytes < 0) ||
		    total_rate < survivors.bytes_per_second * LEAK_SLOW_CONFIRMED_SHARE ||
		    (retainer->share < RETAINER_DOMINANT_SHARE &&
		     !stack_is_in_retainer(ctx, survivors.stack, retainer)))
			continue;
		/* The samples miss each thread's first allocations, so the total is more exact. */
		double rate =
			MIN(total_rate, survivors.bytes_per_second / LEAK_SLOW_CONFIRMED_SHARE);
		return (struct heap_growth){retainer, survivors,
					    rate * (double)ctx->retainers.tree.interval_ns / 1e9,
					    rate};
	}
	return (struct heap_growth){0};
}

/* A buffer that is filled and emptied can be larger at the second walk, but keeps nothing long. */
static bool samples_contradict(const struct rule_context *ctx, const struct heap_growth *growth)
{
	const struct profile *live = &ctx->model->profiles[PROFILE_LIVE];
	double expected = growth->bytes_per_second * growth->survivors.tested_seconds / 2;
	double interval = (double)MAX(live->interval, DEFAULT_ALLOC_INTERVAL_BYTES);

	/* One array that is replaced by a larger one leaves no old survivors either. */
	bool is_one_array = growth->retainer->growth_objects < LEAK_MIN_OBJECTS;
	return !is_one_array && !live->lost &&
	       growth->survivors.tested_seconds >= GROWTH_MIN_SECONDS &&
	       !ctx->metrics->may_undercount_allocation &&
	       expected >= interval * LEAK_NOTE_SAMPLES &&
	       growth->survivors.early_bytes < expected * LEAK_CONTRADICTED_SHARE;
}

static bool is_likely_leak(const struct rule_context *ctx, const struct heap_growth *growth)
{
	const struct survivors *survivors = &growth->survivors;
	double limit = ctx->metrics->heap_limit, reachable = strongly_reachable_bytes(ctx);
	bool is_confirmed =
		survivors->stack && survivors->samples >= LEAK_WARNING_SAMPLES &&
		growth->bytes_per_second >= survivors->bytes_per_second * LEAK_CONFIRMED_SHARE;
	if (is_confirmed && growth->bytes >= LEAK_WARNING_BYTES)
		return true;

	/* Just after a collection, even a finalizer that keeps up has a long queue. */
	if (retainer_is_under(ctx, growth->retainer, MARKER_FINALIZER) &&
	    (double)growth->retainer->bytes - growth->bytes < LEAK_NOTE_BYTES)
		return false;
	if (samples_contradict(ctx, growth))
		return false;
	if (is_confirmed && growth->bytes >= LEAK_NOTE_BYTES && limit > 0 &&
	    (double)growth->retainer->bytes >= limit * LEAK_LARGE_OWNER_SHARE &&
	    limit - reachable <= growth->bytes_per_second * LEAK_LARGE_OWNER_SECONDS)
		return true;
	if (limit > 0 && growth->bytes >= MAX(LEAK_WARNING_BYTES, limit * LEAK_OF_MAXIMUM_SHARE))
		return true;
	return growth->bytes >= MAX(LEAK_UNWALKED_BYTES, reachable * LEAK_OF_REACHABLE_SHARE);
}

/*
 * If no samples have survived: the stack that allocates most of the retainer's kind of object. It
 * must be in the retainer's own code, or be the only one that allocates enough of them.
 */
static struct creation_site find_allocation_site(const struct rule_context *ctx,
						 const struct heap_growth *growth)
{
	double seconds = (double)view_duration_ns(ctx->analysis->view, PROFILE_ALLOC) / 1e9;
	double least = growth->bytes_per_second * seconds * LEAK_CONFIRMED_SHARE;
	const struct weighted_stack *own = NULL, *other = NULL, *row;
	uint32_t others = 0;
	for (uint32_t i = 0; (row = table_row(&ctx->allocating.stacks, i)); i++) {
		if (row->weight < least || !retainer_has_class(ctx, growth->retainer, row->subject))
			continue;
		if (!stack_is_in_retainer(ctx, row->stack, growth->retainer)) {
			other = row;
			others++;
		} else if (!own || row->weight > own->weight) {
			own = row;
		}
	}
	row = own ? own : others == 1 && growth->survivors.tested_seconds <= 0 ? other : NULL;
	return row ? (struct creation_site){row->stack, row->info.site, row->samples, row == own}
		   : (struct creation_site){0};
}

static struct candidate *report_growth(struct rule_context *ctx, const struct memory_owner *owner,
				       enum severity severity, bool is_cache)
{
	const char *name = describe_retainer(ctx, owner->retainer);
	if (is_cache)
		return rule_report(ctx, SEVERITY_NOTE,
				   rule_format(ctx, "A cache is filling: %s", name),
				   "It evicts its entries. Check that its limit fits the heap.");

	/* A field of the JDK does not say where to look. */
	const char *from =
		owner->creation.site && retainer_origin(ctx, owner->retainer) <= ORIGIN_JDK
			? rule_format(ctx, ", with objects from %s",
				      describe_method(ctx, owner->creation.site))
			: "";
	if (severity == SEVERITY_NOTE)
		return rule_report(
			ctx, severity,
			rule_format(ctx, "Possible leak in the heap: %s grows%s", name, from),
			NEXT_LOOK_AGAIN);
	return rule_report(
		ctx, severity, rule_format(ctx, "Likely leak in the heap: %s grows%s", name, from),
		retainer_is_under(ctx, owner->retainer, MARKER_FINALIZER)
			? "See what the thread \"Finalizer\" does: a finalize method is slow or "
			  "stuck."
			: "Remove its entries when they are no longer needed, or give it a limit. "
			  "If it has one, check that the limit fits the heap.");
}

static void add_growth(struct rule_context *ctx, const struct heap_growth *growth,
		       enum severity severity, bool is_cache)
{
	const struct retainer *retainer = growth->retainer;
	stack_id surviving = growth->survivors.stack;
	struct memory_owner owner = {retainer,
				     {.stack = surviving, .site = site_of(ctx, surviving)}};
	if (!surviving)
		owner.creation = find_allocation_site(ctx, growth);
	struct finding *finding = &report_growth(ctx, &owner, severity, is_cache)->finding;
	add_owner_causes(ctx, finding, &owner);
	finding->profile = PROFILE_RETAINED;
	finding->numbers.bytes_per_second = growth->bytes_per_second;
	add_retainer_evidence(ctx, finding, retainer);
	add_evidence(ctx, finding, "It grew by %s in %s, or %s/s%s",
		     format_bytes(growth->bytes).text,
		     format_time((double)ctx->retainers.tree.interval_ns).text,
		     format_bytes(growth->bytes_per_second).text,
		     is_cache ? ""
			      : describe_time_until_full(ctx, strongly_reachable_bytes(ctx),
							 growth->bytes_per_second));
	if (surviving)
		add_survivor_evidence(ctx, finding, &growth->survivors);
	else if (owner.creation.site)
		add_evidence(
			ctx, finding, "Such objects are allocated at %s (%s)",
			describe_stack(ctx, finding, owner.creation.stack, owner.creation.site),
			format_plural(owner.creation.samples, "sample").text);
}

static void find_leak_in_walks(struct rule_context *ctx)
{
	struct heap_growth growths[LEAK_MAX_RETAINERS + 1] = {find_slow_growth(ctx)};
	const struct retainer_list *growing = &ctx->retainers.heap.growing;
	for (size_t i = 0; i < MIN(growing->count, LEAK_MAX_RETAINERS); i++)
		if (growing->rows[i].path &&
		    (double)growing->rows[i].growth_bytes >= LEAK_NOTE_BYTES)
			growths[i + 1] = growth_of(ctx, &growing->rows[i]);

	/* The survivors belong to the field that is seen to grow, if that explains the total. */
	if (growths[1].bytes >= (double)ctx->retainers.heap.total.growth_bytes / 2)
		growths[0].retainer = NULL;

	/* Objects that only moved from one field to another are no leak. */
	double total = (double)ctx->retainers.heap.total.growth_bytes;
	const struct heap_growth *largest = NULL;
	for (size_t i = 0; i < COUNT_OF(growths); i++) {
		const struct heap_growth *growth = &growths[i];
		if (!growth->retainer || total < growth->bytes * LEAK_CONFIRMED_SHARE ||
		    retainer_is_garbage(ctx, growth->retainer))
			continue;
		if (!retainer_is_cache(ctx, growth->retainer, RETENTION_HEAP) &&
		    is_likely_leak(ctx, growth)) {
			add_growth(ctx, growth, SEVERITY_WARNING, false);
			return;
		}
		if (growth->bytes >= LEAK_NOTE_BYTES &&
		    (!largest || growth->bytes > largest->bytes))
			largest = growth;
	}
	if (largest)
		add_growth(ctx, largest, SEVERITY_NOTE,
			   retainer_is_cache(ctx, largest->retainer, RETENTION_HEAP));
}

static void find_leak(struct rule_context *ctx)
{
	if (has_two_walks(ctx))
		find_leak_in_walks(ctx);
	else
		find_leak_in_samples(ctx);
}

const struct verdict_rule rule_memory_leak = {
	.kind = KIND_LEAK,
	.profile = PROFILE_LIVE,
	.check = "leak",
	.unavailable_reason = needs_heap_growth,
	.is_about_memory = true,
	.apply = find_leak,
};
