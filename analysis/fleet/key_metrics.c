#include "analysis/fleet/key_metrics.h"

#include <stdio.h>

static const struct {
	const char *key;
	const char *name;
	double min_change;
} metrics[KEY_METRIC_COUNT] = {
	[KEY_METRIC_CPU] = {"cpu_cores", "CPU", 0.15},
	[KEY_METRIC_WORKING] = {"working_threads", "working threads", 2},
	[KEY_METRIC_ALLOCATION] = {"allocation_bytes_per_second", "allocation", 20e6},
	[KEY_METRIC_LIVE_HEAP] = {"live_heap_bytes", "live heap", 32e6},
	[KEY_METRIC_THREADS] = {"threads", "threads", 20},
};

const char *key_metric_json_key(enum key_metric metric)
{
	return metrics[metric].key;
}

const char *key_metric_name(enum key_metric metric)
{
	return metrics[metric].name;
}

double key_metric_min_change(enum key_metric metric)
{
	return metrics[metric].min_change;
}

struct formatted key_metric_format(enum key_metric metric, double value)
{
	struct formatted result = {"-"};
	if (value < 0)
		return result;
	if (metric == KEY_METRIC_LIVE_HEAP)
		return format_bytes(value);
	if (metric == KEY_METRIC_ALLOCATION)
		snprintf(result.text, sizeof result.text, "%.20s/s", format_bytes(value).text);
	else
		snprintf(result.text, sizeof result.text, "%.*f",
			 metric == KEY_METRIC_CPU ? 2 : metric == KEY_METRIC_WORKING, value);
	return result;
}
