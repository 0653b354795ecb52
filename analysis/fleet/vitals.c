#include <stdio.h>

#include "analysis/fleet/steps.h"

static const struct {
	const char *key;
	const char *name;
	double least_change;
} vitals[VITAL_COUNT] = {
	[VITAL_CPU] = {"cpu_cores", "CPU", 0.15},
	[VITAL_WORKING] = {"working_threads", "working threads", 2},
	[VITAL_ALLOCATION] = {"allocation_bytes_per_second", "allocation", 20e6},
	[VITAL_LIVE_HEAP] = {"live_heap_bytes", "live heap", 32e6},
	[VITAL_THREADS] = {"threads", "threads", 20},
};

const char *vital_key(enum vital vital)
{
	return vitals[vital].key;
}

const char *vital_name(enum vital vital)
{
	return vitals[vital].name;
}

double vital_least_change(enum vital vital)
{
	return vitals[vital].least_change;
}

struct figure vital_figure(enum vital vital, double value)
{
	struct figure figure = {"-"};
	if (value < 0)
		return figure;
	if (vital == VITAL_LIVE_HEAP)
		return figure_bytes(value);
	if (vital == VITAL_ALLOCATION)
		snprintf(figure.text, sizeof figure.text, "%.20s/s", figure_bytes(value).text);
	else
		snprintf(figure.text, sizeof figure.text, "%.*f",
			 vital == VITAL_CPU ? 2 : vital == VITAL_WORKING, value);
	return figure;
}
