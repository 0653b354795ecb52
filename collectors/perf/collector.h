/* The collector of the CPU and off-CPU profiles from perf events. It runs nothing in the JVM. */
#ifndef JDIAG_COLLECTORS_PERF_COLLECTOR_H
#define JDIAG_COLLECTORS_PERF_COLLECTOR_H

#include "collectors/session/session.h"

extern const struct collector perf_collector;

#endif
