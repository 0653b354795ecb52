#include "analysis/jvm_metrics.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/thresholds.h"

#define UNKNOWN (-1.0)

#define TLAB_HEAP_SHARE 0.02 /* HotSpot sizes TLABs for 50 refills between two collections */
#define FIRST_INTERVAL_BYTES (512 << 10) /* JVMTI's default */

void series_range_extend(struct series_range *range, const struct point *point)
{
	range->first = range->first ? range->first : point;
	range->last = point;
}

double series_range_growth(struct series_range range)
{
	return range.first ? MAX((double)range.last->value - (double)range.first->value, 0) : 0;
}

bool view_has_point(const struct view *view, const struct point *point)
{
	return point->time_ns >= view->filter.from_ns && point->time_ns < view->filter.to_ns;
}

static double length_ns(struct series_range range)
{
	return range.first ? (double)range.last->time_ns - (double)range.first->time_ns : 0;
}

static double growth(struct series_range range)
{
	return length_ns(range) > 0 ? series_range_growth(range) : UNKNOWN;
}

static double ratio(double part, double whole)
{
	return part >= 0 && whole > 0 ? part / whole : UNKNOWN;
}

static double rate(struct series_range range)
{
	return ratio(growth(range), length_ns(range));
}

/* G1 says that it uses 0 until its first collection. */
static double latest(struct series_range range)
{
	return range.last && range.last->value ? (double)range.last->value : UNKNOWN;
}

static double heap_floor(const struct view *view, struct series_range heap, int third)
{
	double least = UNKNOWN, third_ns = length_ns(heap) / 3;
	const struct point *point;
	for (uint32_t i = 0;
	     heap.first && third_ns > 0 && (point = table_row(&view->model.points, i)); i++) {
		double at =
			((double)point->time_ns - (double)heap.first->time_ns) / third_ns - third;
		if (point->metric == METRIC_HEAP_USED && point->value && at >= 0 && at <= 1 &&
		    (least < 0 || (double)point->value < least))
			least = (double)point->value;
	}
	return least;
}

/* A thread is sampled from its next TLAB on, and at a new interval after one sample at the old. */
static bool may_undercount_allocation(const struct view *view, double heap_bytes)
{
	const struct model *model = &view->model;
	const struct profile *alloc = &model->profiles[PROFILE_ALLOC];
	if (!alloc->taken || strcmp(model_text(model, alloc->engine), "jvmti") != 0)
		return false;
	double unseen_bytes =
		MAX(heap_bytes, 0) * TLAB_HEAP_SHARE +
		(double)model_fact_number(model, FACT_THREADS, 1) * FIRST_INTERVAL_BYTES;
	double seen_bytes = 0;
	const struct model *whole = capture_model(view->capture);
	for (uint32_t i = 0; i < whole->samples.count; i++)
		if (model_sample(whole, i)->profile == PROFILE_ALLOC)
			seen_bytes += (double)model_sample(whole, i)->weight;
	return unseen_bytes > seen_bytes * ALLOCATION_UNDERCOUNT_SHARE;
}

double jvm_allocation_bias(const struct model *model)
{
	int64_t permille = model_fact_number(model, FACT_ALLOC_BIAS_PERMILLE, -1);
	return permille < 0 ? -1 : (double)MIN(permille, 1000) / 1000;
}

struct jvm_metrics jvm_metrics_of(const struct view *view)
{
	const struct model *model = &view->model;
	struct series_range series[METRIC_COUNT] = {0};
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&model->points, i)); i++)
		if (!point->thread && view_has_point(view, point))
			series_range_extend(&series[point->metric], point);

	const struct profile *alloc = &model->profiles[PROFILE_ALLOC];
	double allocating_s = (double)view_duration_ns(view, PROFILE_ALLOC) / NS_PER_SECOND;
	double first_floor = heap_floor(view, series[METRIC_HEAP_USED], 0);
	double last_floor = heap_floor(view, series[METRIC_HEAP_USED], 2);
	return (struct jvm_metrics){
		.cores = rate(series[METRIC_PROCESS_CPU]),
		.available_cores = jvm_available_cores(model_fact_number(model, FACT_CPUS, -1),
						       model_fact_number(model, FACT_CPU_LIMIT, 0)),
		.allocation_rate =
			alloc->taken && !alloc->is_counted
				? ratio((double)view->totals[PROFILE_ALLOC].total, allocating_s)
				: UNKNOWN,
		.allocation_bias = jvm_allocation_bias(&view->model),
		.may_undercount_allocation =
			may_undercount_allocation(view, latest(series[METRIC_HEAP_COMMITTED])),
		.collections = growth(series[METRIC_GC_COUNT]),
		.gc_share = rate(series[METRIC_GC_TIME]),
		.safepoint_share = rate(series[METRIC_SAFEPOINT_SYNC_TIME]),
		.safepoints = growth(series[METRIC_SAFEPOINTS]),
		.throttled_share = ratio(growth(series[METRIC_THROTTLED_PERIODS]),
					 growth(series[METRIC_CPU_PERIODS])),
		.throttled_ns = growth(series[METRIC_THROTTLED_TIME]),
		.heap_used = latest(series[METRIC_HEAP_USED]),
		.heap_committed = latest(series[METRIC_HEAP_COMMITTED]),
		.heap_floor = last_floor,
		.heap_floor_growth = first_floor < 0 || last_floor < 0
					     ? UNKNOWN
					     : MAX(last_floor - first_floor, 0),
		.heap_limit = (double)model_fact_number(model, FACT_HEAP_MAX, -1),
		.working_set = latest(series[METRIC_WORKING_SET]),
		.memory_limit = (double)model_fact_number(model, FACT_MEMORY_LIMIT, -1),
		.oom_kills = growth(series[METRIC_OOM_KILLS]),
	};
}
