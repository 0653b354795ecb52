#include "analysis/diff/metric_changes.h"

#include <math.h>
#include <sys/param.h>

#include "core/clock.h"

#define UNKNOWN (-1.0)

/*
 * With fewer garbage collections, the lowest heap use shows only how full the young generation was.
 */
#define MIN_COLLECTIONS 3

static double cores(const struct thread_analysis *analysis)
{
	return analysis->metrics.cores;
}

static double threads(const struct thread_analysis *analysis)
{
	const struct dump *dump = view_last_dump(analysis->view);
	if (view_is_narrowed(analysis->view))
		return dump ? view_count_dump_threads(analysis->view, dump).threads : UNKNOWN;
	uint64_t count = thread_count_at_end(analysis->model);
	return count ? (double)count : UNKNOWN;
}

static double working_threads(const struct thread_analysis *analysis)
{
	return analysis->is_scaled && (analysis->is_timed || analysis->dumps) ? analysis->working
									      : UNKNOWN;
}

static double allocation(const struct thread_analysis *analysis)
{
	return analysis->metrics.allocation_rate;
}

static double surviving(const struct thread_analysis *analysis)
{
	const struct view *view = analysis->view;
	int64_t until_ns =
		MIN(model_fact_number(analysis->model, FACT_LIVE_TESTED_NS, 0), view->filter.to_ns);
	if (!view->model.profiles[PROFILE_LIVE].taken || until_ns <= view->filter.from_ns)
		return UNKNOWN;
	return (double)view->totals[PROFILE_LIVE].total * NS_PER_SECOND /
	       (double)(until_ns - view->filter.from_ns);
}

/* In bytes per second, from the lowest heap use in the first third to that in the last third. */
static double heap_growth(const struct thread_analysis *analysis)
{
	const struct view_filter *filter = &analysis->view->filter;
	double length_ns =
		(double)MIN(analysis->model->duration_ns, filter->to_ns) - (double)filter->from_ns;
	if (analysis->metrics.collections < MIN_COLLECTIONS ||
	    analysis->metrics.heap_floor_growth < 0 || length_ns <= 0)
		return surviving(analysis);
	return analysis->metrics.heap_floor_growth * NS_PER_SECOND / (length_ns * 2 / 3);
}

static double pauses(const struct thread_analysis *analysis)
{
	return analysis->metrics.gc_share;
}

static double throttling(const struct thread_analysis *analysis)
{
	return analysis->metrics.throttled_share;
}

/*
 * A change must reach both the difference and the factor. Heap growth is only a note, because the
 * leak rule decides whether it is a fault.
 */
static const struct {
	const char *key;
	const char *label;
	double (*read)(const struct thread_analysis *analysis);
	double min_difference;
	double min_factor;
	enum level_unit unit;
	enum severity rise_severity;
} rows[] = {
	{"cpu", "CPU", cores, 0.5, 1.5, UNIT_CORES, SEVERITY_WARNING},
	{"threads", "Threads", threads, 20, 1.25, UNIT_THREADS, SEVERITY_WARNING},
	{"working_threads", "Working", working_threads, 2, 2, UNIT_THREADS, SEVERITY_NOTE},
	{"allocation_rate", "Allocation", allocation, 1e7, 1.5, UNIT_BYTE_RATE, SEVERITY_WARNING},
	{"heap_growth", "Heap growth", heap_growth, 1e6, 2, UNIT_BYTE_RATE, SEVERITY_NOTE},
	{"gc_pauses", "GC pauses", pauses, 0.05, 1.5, UNIT_SHARE, SEVERITY_WARNING},
	{"throttling", "Throttled", throttling, 0.1, 1.5, UNIT_SHARE, SEVERITY_WARNING},
};

_Static_assert(COUNT_OF(rows) <= METRIC_CHANGES_MAX, "every gauge needs room");

size_t metric_changes_find(const struct thread_analysis *const analyses[SIDE_COUNT],
			   struct metric_change metrics[METRIC_CHANGES_MAX])
{
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		double before = rows[i].read(analyses[SIDE_BEFORE]);
		double after = rows[i].read(analyses[SIDE_AFTER]);
		if (before < 0 || after < 0)
			continue;
		bool has_changed = fabs(after - before) >= rows[i].min_difference &&
				   MAX(before, after) >= MIN(before, after) * rows[i].min_factor;
		bool counts =
			has_changed && after > before && !analyses[SIDE_AFTER]->view->filter.thread;
		metrics[count++] = (struct metric_change){
			rows[i].key,  rows[i].label,
			rows[i].unit, {before, after},
			has_changed,  counts ? rows[i].rise_severity : SEVERITY_NOTE,
		};
	}
	return count;
}
