/*
 * The collector of CPU and wall-clock samples when no agent is running. It reads the JVM's memory
 * at a low rate, and lowers the rate further to keep jdiag's own work within the CPU budget.
 */
#ifndef JDIAG_COLLECTORS_OUTSIDE_SAMPLER_H
#define JDIAG_COLLECTORS_OUTSIDE_SAMPLER_H

#include "collectors/session/session.h"

extern const struct collector outside_sampler_collector;

#endif
