/*
 * The collector of CPU and wall-clock samples where no agent runs. Its rate is low, and lower still
 * where that is needed to keep jdiag's own work within the CPU budget.
 */
#ifndef JDIAG_COLLECTORS_OUTSIDE_SAMPLER_H
#define JDIAG_COLLECTORS_OUTSIDE_SAMPLER_H

#include "collectors/session/session.h"

extern const struct collector outside_sampler_collector;

#endif
