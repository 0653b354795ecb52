/*
 * HotSpot's tables do not describe frames or encodings. So on a release that has not been tested,
 * the walker is first tried on what the JVM holds now, where the right answer is known.
 */
#ifndef JDIAG_HOTSPOT_SELF_CHECK_H
#define JDIAG_HOTSPOT_SELF_CHECK_H

#include "hotspot/hotspot.h"

/*
 * NULL if it passes; or else what cannot be read, such as "compiled methods". `compilations` is
 * how many the JVM has done, or -1. The source's model is left as it is.
 */
const char *self_check_run(const struct hotspot_source *source, int64_t compilations);

#endif
