/*
 * Decides from the metrics so far whether a capture should walk the heap. It keeps no state, and
 * reads nothing from the JVM.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_SUSPICION_H
#define JDIAG_COLLECTORS_MEMORY_SUSPICION_H

#include "collectors/session/session.h"

/* Whether the metrics suggest a problem with memory. It is cheap enough to call once a second. */
bool memory_is_suspect(const struct capture_session *session);

#endif
