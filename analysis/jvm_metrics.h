/*
 * JVM-wide rates and amounts for the selected time range, from the JVM's and the kernel's counters.
 */
#ifndef JDIAG_ANALYSIS_JVM_METRICS_H
#define JDIAG_ANALYSIS_JVM_METRICS_H

#include "analysis/view.h"

/* A value below zero is not known. Shares are from 0 to 1. */
struct jvm_metrics {
	double cores;
	double available_cores;
	double allocation_rate; /* bytes a second */
	bool may_undercount_allocation;
	double allocation_bias; /* how wrong a share of the allocation profile may be, beyond noise
				 */
	double collections;
	double gc_share;	/* of the time, in pauses */
	double safepoint_share; /* of the time, waiting for threads to stop */
	double safepoints;
	double throttled_share; /* of the cgroup's periods */
	double throttled_ns;
	double heap_used;
	double heap_committed;
	double heap_floor;	  /* the lowest heap use in the last third of the time */
	double heap_floor_growth; /* since the first third */
	double heap_limit;
	double working_set;
	double memory_limit;
	double oom_kills;
};

struct jvm_metrics jvm_metrics_of(const struct view *view);

/* The first and last points of one time series. */
struct series_range {
	const struct point *first;
	const struct point *last;
};

bool view_has_point(const struct view *view, const struct point *point);
void series_range_extend(struct series_range *range, const struct point *point);
double series_range_growth(struct series_range range); /* 0 if it is empty or has fallen */

/* The same as in struct jvm_metrics. Earlier releases and most other tools do not say. */
double jvm_allocation_bias(const struct model *model);

#endif
