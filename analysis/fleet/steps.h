/* The steps of fleet_conclude, and what they share. */
#ifndef JDIAG_ANALYSIS_FLEET_STEPS_H
#define JDIAG_ANALYSIS_FLEET_STEPS_H

#include "analysis/fleet/fleet.h"
#include "core/clock.h"

/* Two captures whose JVMs started this close together may be of one. */
#define SAME_BIRTH_NS (5 * NS_PER_SECOND)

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

static inline bool are_born_together(int64_t a_unix_ns, int64_t b_unix_ns)
{
	return a_unix_ns - b_unix_ns < SAME_BIRTH_NS && b_unix_ns - a_unix_ns < SAME_BIRTH_NS;
}

/* The least difference that is worth a word. */
double vital_least_change(enum vital vital);

/* `site` may be NULL. What there is no room for is dropped. */
void fleet_report(struct fleet *fleet, const struct finding *finding, const char *site);

int replicas_compare(struct fleet *fleet, struct error *err);
int trend_find(struct fleet *fleet, struct error *err);
int occurrences_report(struct fleet *fleet, struct error *err);

#endif
