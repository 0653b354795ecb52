/*
 * The collector that completes the wait figures of the wall-clock profile. It reads the kernel's
 * counters of each active thread twice, and asks since when some of the other threads have waited.
 */
#ifndef JDIAG_COLLECTORS_WAITS_COLLECTOR_H
#define JDIAG_COLLECTORS_WAITS_COLLECTOR_H

#include "collectors/session/session.h"

extern const struct collector waits_collector;

#endif
