/* What the JVM's and the kernel's counters say about a view as a whole. */
#ifndef JDIAG_ANALYSIS_JVM_METRICS_H
#define JDIAG_ANALYSIS_JVM_METRICS_H

#include "analysis/view.h"

/* A figure below zero is not known. Shares are from 0 to 1. */
struct load {
	double cores;
	double available_cores;
	double allocation_rate; /* bytes a second */
	bool may_undercount_allocation;
	double collections;
	double gc_share;	/* of the time, in pauses */
	double safepoint_share; /* of the time, waiting for threads to stop */
	double safepoints;
	double throttled_share; /* of the cgroup's periods */
	double throttled_ns;
	double heap_used;
	double heap_committed;
	double heap_floor;	  /* the least in use during the last third */
	double heap_floor_growth; /* since the first third */
	double heap_limit;
	double working_set;
	double memory_limit;
	double oom_kills;
};

struct load load_of(const struct view *view);

/* The less of the two, leaving out one that is 0 or below. */
double load_available_cores(int64_t cpus, int64_t limit_millicores);

/* The ends of one series. */
struct stretch {
	const struct point *first;
	const struct point *last;
};

bool load_covers(const struct view *view, const struct point *point);
void stretch_extend(struct stretch *stretch, const struct point *point);
double stretch_growth(struct stretch stretch); /* 0 if it is empty or has fallen */

#endif
