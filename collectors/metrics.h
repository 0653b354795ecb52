/* The collector of time series from outside the JVM: /proc, HotSpot's counters and the cgroup. */
#ifndef JDIAG_COLLECTORS_METRICS_H
#define JDIAG_COLLECTORS_METRICS_H

#include "collectors/session/session.h"

extern const struct collector metrics_collector;

#endif
