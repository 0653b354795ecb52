/*
 * A self-check of the stack walker, for Java releases that jdiag has not been tested with.
 * VMStructs does not describe frame layouts or encodings, so the check decodes parts of the running
 * JVM for which the right result is known.
 */
#ifndef JDIAG_HOTSPOT_SELF_CHECK_H
#define JDIAG_HOTSPOT_SELF_CHECK_H

#include "hotspot/hotspot.h"

/*
 * Returns NULL if the check passes, or else what could not be read, such as "compiled methods".
 * `compilations` is the JVM's count of compilations, or -1. The source's model is not changed.
 */
const char *self_check_run(const struct hotspot_source *source, int64_t compilations);

#endif
