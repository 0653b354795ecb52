#include "analysis/memory/account.h"

#include <stdlib.h>
#include <sys/param.h>

#define UNKNOWN (-1.0)

struct row {
	enum metric_id metric;
	const char *label;
};

#define ROW(X, id, name, label) {METRIC_##id, label},
static const struct row resident_rows[] = {RESIDENT_PART_LIST(ROW, )};
static const struct row cgroup_rows[] = {CGROUP_PART_LIST(ROW, )};
static const struct row nmt_rows[] = {NMT_CATEGORY_LIST(ROW, )};
static const struct row descriptor_rows[] = {DESCRIPTOR_KIND_LIST(ROW, )};
static const struct row cause_rows[] = {GC_CAUSE_LIST(ROW, )};
#undef ROW

_Static_assert(COUNT_OF(resident_rows) <= ACCOUNT_MAX_ROWS &&
		       COUNT_OF(nmt_rows) <= ACCOUNT_MAX_ROWS &&
		       COUNT_OF(descriptor_rows) <= ACCOUNT_MAX_ROWS &&
		       COUNT_OF(cause_rows) <= ACCOUNT_MAX_ROWS,
	       "each list fits a breakdown");

static double limit_of(const struct view *view, enum metric_id metric)
{
	static const struct {
		enum metric_id metric;
		enum fact_id fact;
	} limits[] = {
		{METRIC_PART_HEAP, FACT_HEAP_MAX},
		{METRIC_HEAP_USED, FACT_HEAP_MAX},
		{METRIC_HEAP_COMMITTED, FACT_HEAP_MAX},
		{METRIC_HEAP_AFTER_GC, FACT_HEAP_MAX},
		{METRIC_OLD_AFTER_GC, FACT_OLD_MAX},
		{METRIC_PART_METASPACE, FACT_METASPACE_MAX},
		{METRIC_METASPACE_USED, FACT_METASPACE_MAX},
		{METRIC_PART_CODE_CACHE, FACT_CODE_CACHE_MAX},
		{METRIC_PART_DIRECT, FACT_DIRECT_MAX},
		{METRIC_DIRECT_BYTES, FACT_DIRECT_MAX},
		{METRIC_DESCRIPTORS, FACT_DESCRIPTOR_LIMIT},
		{METRIC_RESIDENT, FACT_MEMORY_LIMIT},
		{METRIC_CGROUP_MEMORY, FACT_MEMORY_LIMIT},
	};
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (limits[i].metric == metric)
			return (double)MAX(model_fact_number(&view->model, limits[i].fact, 0), 0);
	return 0;
}

static struct amount amount_of(const struct view *view, enum metric_id metric, const char *name)
{
	return (struct amount){metric, name, trend_of(view, metric), limit_of(view, metric)};
}

static int compare_amounts(const void *first, const void *second)
{
	const struct amount *a = first, *b = second;
	if (a->trend.last != b->trend.last)
		return a->trend.last > b->trend.last ? -1 : 1;
	return a->metric < b->metric ? -1 : 1;
}

/* `whole` is the total for a capture that has no parts. A list's metrics are consecutive. */
static struct breakdown breakdown_of(const struct view *view, const struct row *rows, size_t count,
				     struct amount whole)
{
	struct breakdown breakdown = {.total = whole};
	struct trend sum = trend_of_sum(view, rows->metric, rows[count - 1].metric);
	if (!sum.points)
		return breakdown;
	breakdown.total.trend = sum;
	for (size_t i = 0; i < count; i++) {
		struct amount part = amount_of(view, rows[i].metric, rows[i].label);
		if (part.trend.last_ns == sum.last_ns && part.trend.highest > 0)
			breakdown.parts[breakdown.count++] = part;
	}
	qsort(breakdown.parts, breakdown.count, sizeof *breakdown.parts, compare_amounts);
	return breakdown;
}

const struct amount *breakdown_part(const struct breakdown *breakdown, enum metric_id metric)
{
	static const struct amount none = {.metric = METRIC_COUNT, .name = ""};
	for (uint32_t i = 0; i < breakdown->count; i++)
		if (breakdown->parts[i].metric == metric)
			return &breakdown->parts[i];
	return &none;
}

static double part_bytes(const struct breakdown *breakdown, enum metric_id metric)
{
	return breakdown_part(breakdown, metric)->trend.last;
}

static struct memory_fit fit_of(const struct memory_account *account)
{
	const struct breakdown *cgroup = &account->cgroup;
	struct memory_fit fit = {
		.is_known = true,
		.limit_bytes = cgroup->total.limit,
		.heap_max_bytes = account->heap_committed.limit,
		.outside_heap_bytes = MAX(part_bytes(cgroup, METRIC_CGROUP_JVM) -
						  part_bytes(&account->resident, METRIC_PART_HEAP),
					  0),
		.others_bytes = part_bytes(cgroup, METRIC_CGROUP_OTHERS) +
				part_bytes(cgroup, METRIC_CGROUP_TMPFS) +
				part_bytes(cgroup, METRIC_CGROUP_KERNEL),
	};
	if (!cgroup->count || !account->resident.count || fit.limit_bytes <= 0 ||
	    fit.heap_max_bytes <= 0)
		return (struct memory_fit){0};
	fit.spare_bytes =
		fit.limit_bytes - fit.heap_max_bytes - fit.outside_heap_bytes - fit.others_bytes;
	fit.fits = fit.spare_bytes >= 0;
	return fit;
}

static double increase(struct trend trend)
{
	return trend.seconds > 0 ? MAX(trend.last - trend.first, 0) : UNKNOWN;
}

static double latest(struct trend trend)
{
	return trend.points ? trend.last : UNKNOWN;
}

static void add_causes(const struct view *view, struct gc_facts *gc)
{
	for (size_t i = 0; i < COUNT_OF(cause_rows); i++) {
		struct gc_cause cause = {cause_rows[i].metric, cause_rows[i].label,
					 increase(trend_of(view, cause_rows[i].metric))};
		if (cause.collections <= 0)
			continue;
		uint32_t at = gc->cause_count++;
		for (; at && gc->causes[at - 1].collections < cause.collections; at--)
			gc->causes[at] = gc->causes[at - 1];
		gc->causes[at] = cause;
	}
}

static struct gc_facts gc_facts_of(const struct view *view)
{
	struct trend pauses = trend_of(view, METRIC_GC_LONGEST_PAUSE);
	struct trend errors =
		trend_of_sum(view, METRIC_HEAP_OOM_ERRORS, METRIC_METASPACE_OOM_ERRORS);
	struct gc_facts gc = {
		.collector = model_fact_text(&view->model, FACT_COLLECTOR),
		.seconds = trend_of(view, METRIC_GC_COUNT).seconds,
		.young_count = increase(trend_of(view, METRIC_GC_YOUNG_COUNT)),
		.young_ns = increase(trend_of(view, METRIC_GC_YOUNG_TIME)),
		.full_count = increase(trend_of(view, METRIC_GC_FULL_COUNT)),
		.full_ns = increase(trend_of(view, METRIC_GC_FULL_TIME)),
		.concurrent_cycles = increase(trend_of(view, METRIC_GC_CYCLES)),
		.longest_pause_ns = pauses.points ? pauses.highest : UNKNOWN,
		.allocation_stalls = increase(trend_of(view, METRIC_ALLOCATION_STALLS)),
		.old_after_gc = amount_of(view, METRIC_OLD_AFTER_GC, "old generation after GC"),
		.heap_after_gc = amount_of(view, METRIC_HEAP_AFTER_GC, "heap after GC"),
		.oom_errors = latest(errors),
		.metaspace_oom_errors = latest(trend_of(view, METRIC_METASPACE_OOM_ERRORS)),
		.new_oom_errors = increase(errors),
	};
	add_causes(view, &gc);
	return gc;
}

struct memory_account memory_account_of(const struct view *view)
{
	static const int8_t loaded_now[METRIC_COUNT] = {
		[METRIC_CLASSES_LOADED] = 1, [METRIC_CLASSES_UNLOADED] = -1};
	struct amount descriptors = amount_of(view, METRIC_DESCRIPTORS, "descriptors");
	struct memory_account account = {
		.resident = breakdown_of(view, resident_rows, COUNT_OF(resident_rows),
					 amount_of(view, METRIC_RESIDENT, "resident memory")),
		.cgroup = breakdown_of(view, cgroup_rows, COUNT_OF(cgroup_rows),
				       amount_of(view, METRIC_CGROUP_MEMORY, "cgroup")),
		.nmt = breakdown_of(view, nmt_rows, COUNT_OF(nmt_rows),
				    (struct amount){.metric = METRIC_COUNT, .name = "NMT malloc"}),
		.descriptors =
			breakdown_of(view, descriptor_rows, COUNT_OF(descriptor_rows), descriptors),
		.allocator = model_fact_text(&view->model, FACT_ALLOCATOR),
		.is_estimate = model_fact_number(&view->model, FACT_ACCOUNT_ESTIMATED, 0),
		.heap_used = amount_of(view, METRIC_HEAP_USED, "heap in use"),
		.heap_committed = amount_of(view, METRIC_HEAP_COMMITTED, "committed heap"),
		.metaspace_used = amount_of(view, METRIC_METASPACE_USED, "metaspace in use"),
		.direct_bytes = amount_of(view, METRIC_DIRECT_BYTES, "direct buffers"),
		.direct_buffers = amount_of(view, METRIC_DIRECT_BUFFERS, "direct buffers"),
		.classes = {METRIC_COUNT, "classes", trend_of_weighted(view, loaded_now), 0},
		.class_loaders = amount_of(view, METRIC_CLASS_LOADERS, "class loaders"),
		.swapped = amount_of(view, METRIC_SWAPPED, "swapped out"),
		.gc = gc_facts_of(view),
	};
	struct amount classes = amount_of(view, METRIC_CLASSES, "classes");
	if (classes.trend.points) /* it includes those from the CDS archive */
		account.classes = classes;
	int64_t last_kinds_ns = account.descriptors.total.trend.last_ns;
	account.descriptors.total = descriptors; /* a kind can lack points that the total has */
	if (descriptors.trend.last_ns != last_kinds_ns)
		account.descriptors.count = 0; /* the kinds are of an earlier reading */
	account.fit = fit_of(&account);
	return account;
}
