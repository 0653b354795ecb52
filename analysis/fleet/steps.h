/* The steps of fleet_analyse, and what they share. */
#ifndef JDIAG_ANALYSIS_FLEET_STEPS_H
#define JDIAG_ANALYSIS_FLEET_STEPS_H

#include "analysis/fleet/fleet.h"
#include "core/clock.h"

/* Two captures whose JVMs started this close together may be of one. */
#define JVM_START_TOLERANCE_NS (5 * NS_PER_SECOND)

struct mean {
	double sum, weight;
};

static inline void mean_add(struct mean *mean, double value, double weight)
{
	mean->sum += value < 0 ? 0 : value * weight;
	mean->weight += value < 0 ? 0 : weight;
}

static inline double mean_value(struct mean mean)
{
	return mean.weight > 0 ? mean.sum / mean.weight : -1;
}

static inline bool is_same_jvm_start(int64_t a_unix_ns, int64_t b_unix_ns)
{
	return a_unix_ns - b_unix_ns < JVM_START_TOLERANCE_NS &&
	       b_unix_ns - a_unix_ns < JVM_START_TOLERANCE_NS;
}

/* The least difference that is worth a word. */
double key_metric_min_change(enum key_metric metric);

/* `site` may be NULL. What there is no room for is dropped. */
void fleet_add_finding(struct fleet *fleet, const struct finding *finding, const char *site);

int replicas_compare(struct fleet *fleet, struct error *err);
int trend_find(struct fleet *fleet, struct error *err);
int occurrences_report(struct fleet *fleet, struct error *err);

#endif
