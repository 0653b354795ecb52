#include "analysis/memory/trend.h"

#include <sys/param.h>

#include "analysis/jvm_metrics.h"
#include "core/clock.h"

#define THIRDS 3

struct sum_point {
	int64_t time_ns;
	double value;
};

static void sum_by_time(const struct view *view, const int8_t weights[METRIC_COUNT],
			struct table *sums)
{
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&view->model.points, i)); i++) {
		if (!weights[point->metric] || point->thread || !view_has_point(view, point))
			continue;
		struct sum_point *sum =
			table_row(sums, table_intern(sums, &(struct sum_point){point->time_ns, 0}));
		if (sum)
			sum->value += weights[point->metric] * (double)point->value;
	}
}

static double seconds_between(const struct sum_point *from, const struct sum_point *to)
{
	return ((double)to->time_ns - (double)from->time_ns) / NS_PER_SECOND;
}

static double slope(const struct sum_point *points, uint32_t count)
{
	double mean_s = 0, covariance = 0, variance = 0;
	for (uint32_t i = 0; i < count; i++)
		mean_s += seconds_between(points, &points[i]) / count;
	for (uint32_t i = 0; i < count; i++) {
		double from_mean_s = seconds_between(points, &points[i]) - mean_s;
		covariance += from_mean_s * (points[i].value - points->value);
		variance += from_mean_s * from_mean_s;
	}
	return covariance / variance;
}

static double lasting_slope(const struct sum_point *points, uint32_t count, double seconds)
{
	const struct sum_point *lowest[THIRDS] = {0};
	for (uint32_t i = 0; i < count; i++) {
		double at = seconds_between(points, &points[i]) / seconds * THIRDS;
		size_t third = (size_t)MIN(MAX(at, 0), THIRDS - 1);
		if (!lowest[third] || points[i].value < lowest[third]->value)
			lowest[third] = &points[i];
	}
	if (!lowest[0] || !lowest[1] || !lowest[2])
		return 0;
	double rise = MIN(lowest[1]->value - lowest[0]->value, lowest[2]->value - lowest[1]->value);
	return MAX(rise, 0) / (seconds / THIRDS);
}

struct trend trend_of_weighted(const struct view *view, const int8_t weights[METRIC_COUNT])
{
	AUTO_TABLE struct table sums =
		table_of(sizeof(struct sum_point), sizeof(int64_t), POINTS_MAX_ROWS);
	sum_by_time(view, weights, &sums);
	if (!sums.count)
		return (struct trend){0};

	const struct sum_point *points = sums.rows, *first = points, *last = points;
	double highest = points->value;
	for (uint32_t i = 0; i < sums.count; i++) {
		first = points[i].time_ns < first->time_ns ? &points[i] : first;
		last = points[i].time_ns > last->time_ns ? &points[i] : last;
		highest = MAX(highest, points[i].value);
	}
	struct trend trend = {.points = sums.count,
			      .last_ns = last->time_ns,
			      .seconds = seconds_between(first, last),
			      .first = first->value,
			      .last = last->value,
			      .highest = highest};
	if (trend.seconds > 0) {
		trend.per_second = slope(points, sums.count);
		trend.lasting_per_second = lasting_slope(points, sums.count, trend.seconds);
	}
	return trend;
}

struct trend trend_of_sum(const struct view *view, enum metric_id first, enum metric_id last)
{
	int8_t weights[METRIC_COUNT] = {0};
	for (enum metric_id metric = first; metric <= last; metric++)
		weights[metric] = 1;
	return trend_of_weighted(view, weights);
}

struct trend trend_of(const struct view *view, enum metric_id metric)
{
	return trend_of_sum(view, metric, metric);
}
