#include "collectors/memory/suspicion.h"

#include <sys/param.h>

/*
 * These thresholds are well below those of the verdict. A needless walk costs only CPU time outside
 * the JVM, and the first walk must come early for the second to show growth.
 */

/* Before this, growth is mostly that of loading the agent. */
#define SETTLED_NS (1500 * NS_PER_MS)

/* Two walks of so much take under a second, so it is enough that the JVM allocates at all. */
#define SMALL_HEAP_BYTES 256e6
#define ACTIVE_BYTES 1e6

#define FULL_HEAP_SHARE 0.7
#define NEAR_LIMIT_SHARE 0.85
#define GC_TIME_SHARE 0.08
#define GC_MIN_COLLECTIONS 2
#define HEAP_GROWTH_SHARE 0.01 /* of the maximum */

/* From one stack. */
#define SURVIVING_SAMPLES 4
#define SURVIVING_BYTES 2e6

/* Of the growth, in each half of the time. One step up is not growth. */
#define EACH_HALF_SHARE 0.2

static const struct {
	enum metric_id metric;
	double least;
} growth_limits[] = {
	{METRIC_DIRECT_BYTES, 1e6},   {METRIC_CLASS_LOADERS, 8}, {METRIC_DESCRIPTORS, 10},
	{METRIC_PART_METASPACE, 2e6}, {METRIC_PART_MALLOC, 4e6}, {METRIC_PART_MALLOC_USED, 4e6},
	{METRIC_PART_UNSAFE, 4e6},    {METRIC_PART_OTHER, 4e6},
};

static const struct {
	enum metric_id metric;
	enum fact_id limit;
	double share;
} near_limits[] = {
	{METRIC_HEAP_AFTER_GC, FACT_HEAP_MAX, FULL_HEAP_SHARE},
	{METRIC_OLD_AFTER_GC, FACT_OLD_MAX, FULL_HEAP_SHARE},
	{METRIC_OLD_AFTER_GC, FACT_HEAP_MAX, FULL_HEAP_SHARE},
	{METRIC_METASPACE_USED, FACT_METASPACE_MAX, NEAR_LIMIT_SHARE},
	{METRIC_DIRECT_BYTES, FACT_DIRECT_MAX, NEAR_LIMIT_SHARE},
	{METRIC_DESCRIPTORS, FACT_DESCRIPTOR_LIMIT, NEAR_LIMIT_SHARE},
};

struct series {
	uint32_t points;
	double first, middle, last, lowest;
};

static void summarise(const struct model *model, int64_t now_ns, struct series all[METRIC_COUNT])
{
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&model->points, i)); i++) {
		struct series *series = &all[point->metric];
		double value = (double)point->value;

		/* G1 says that it uses 0 until its first collection. */
		if (point->thread || (point->metric == METRIC_HEAP_USED && !point->value))
			continue;
		if (!series->points++)
			series->first = series->middle = series->lowest = value;
		if (point->time_ns <= now_ns / 2)
			series->middle = value;
		series->last = value;
		series->lowest = MIN(series->lowest, value);
	}
}

static double rise(const struct series *series)
{
	return series->last - series->first;
}

static bool grows(const struct series *series, double least)
{
	double half = MIN(series->middle - series->first, series->last - series->middle);
	return rise(series) >= least && half >= rise(series) * EACH_HALF_SHARE;
}

static bool is_near_a_limit(const struct capture_session *session, const struct series *all)
{
	for (size_t i = 0; i < COUNT_OF(near_limits); i++) {
		double limit = (double)model_fact_number(session->model, near_limits[i].limit, 0);
		if (limit > 0 && all[near_limits[i].metric].last >= limit * near_limits[i].share)
			return true;
	}
	double heap_max = (double)model_fact_number(session->model, FACT_HEAP_MAX, 0);
	return heap_max > 0 && !all[METRIC_HEAP_AFTER_GC].points &&
	       all[METRIC_HEAP_USED].lowest >= heap_max * NEAR_LIMIT_SHARE;
}

static bool is_container_full(const struct model *model, const struct series *all)
{
	double limit = (double)model_fact_number(model, FACT_MEMORY_LIMIT, 0);
	return limit > 0 && all[METRIC_WORKING_SET].last >= limit * NEAR_LIMIT_SHARE;
}

static bool has_gc_pressure(const struct series *all, int64_t now_ns)
{
	return all[METRIC_HEAP_OOM_ERRORS].last > 0 || all[METRIC_METASPACE_OOM_ERRORS].last > 0 ||
	       rise(&all[METRIC_ALLOCATION_STALLS]) > 0 ||
	       (rise(&all[METRIC_GC_COUNT]) >= GC_MIN_COLLECTIONS &&
		rise(&all[METRIC_GC_TIME]) >= (double)now_ns * GC_TIME_SHARE);
}

static bool has_growth(const struct model *model, const struct series *all)
{
	for (size_t i = 0; i < COUNT_OF(growth_limits); i++)
		if (grows(&all[growth_limits[i].metric], growth_limits[i].least))
			return true;
	double heap_max = (double)model_fact_number(model, FACT_HEAP_MAX, 0);
	return heap_max > 0 && grows(&all[METRIC_HEAP_AFTER_GC], heap_max * HEAP_GROWTH_SHARE);
}

/* Between two collections, no metric tells a leak from garbage. Only a walk can. */
static bool is_small_and_active(const struct series *all)
{
	const struct series *size = all[METRIC_HEAP_AFTER_GC].last > 0 ? &all[METRIC_HEAP_AFTER_GC]
				    : all[METRIC_HEAP_USED].points     ? &all[METRIC_HEAP_USED]
								       : &all[METRIC_RESIDENT];
	return size->points && size->last <= SMALL_HEAP_BYTES &&
	       (rise(&all[METRIC_GC_COUNT]) > 0 || rise(&all[METRIC_HEAP_USED]) >= ACTIVE_BYTES ||
		grows(&all[METRIC_RESIDENT], ACTIVE_BYTES));
}

bool memory_is_suspect(const struct capture_session *session)
{
	const struct model *model = session->model;
	int64_t now_ns = session_time_ns(session);
	struct series all[METRIC_COUNT] = {0};
	summarise(model, now_ns, all);

	/* In the JVM's own container, the walk's memory could be what gets the JVM killed. */
	if (is_container_full(model, all))
		return !session->request->shares_memory;
	const struct surviving_site *surviving = &session->agent.surviving;
	if (is_near_a_limit(session, all) ||
	    (surviving->samples >= SURVIVING_SAMPLES && surviving->bytes >= SURVIVING_BYTES))
		return true;

	/* A watch runs all the time, and a busy JVM has no CPU to spare. They need a sign of a
	 * problem. */
	bool needs_sign = session->request->mode == CAPTURE_WATCH || session->is_cpu_bound;
	return now_ns >= SETTLED_NS && (has_gc_pressure(all, now_ns) || has_growth(model, all) ||
					(!needs_sign && is_small_and_active(all)));
}
