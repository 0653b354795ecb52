/* The few metrics by which replicas are compared and trends are shown. */
#ifndef JDIAG_ANALYSIS_FLEET_KEY_METRICS_H
#define JDIAG_ANALYSIS_FLEET_KEY_METRICS_H

#include "core/format.h"

enum key_metric {
	KEY_METRIC_CPU,	       /* cores */
	KEY_METRIC_WORKING,    /* threads */
	KEY_METRIC_ALLOCATION, /* bytes per second */
	KEY_METRIC_LIVE_HEAP,  /* the lowest heap use after a garbage collection */
	KEY_METRIC_THREADS,
	KEY_METRIC_COUNT,
};

const char *key_metric_json_key(enum key_metric metric); /* "cpu_cores" */
const char *key_metric_name(enum key_metric metric);	 /* "CPU" */

/* A negative value means unknown, and gives "-". */
struct formatted key_metric_format(enum key_metric metric, double value);

/* The smallest difference that is reported, between replicas or over time. */
double key_metric_min_change(enum key_metric metric);

#endif
