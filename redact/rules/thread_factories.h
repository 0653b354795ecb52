/*
 * The thread name formats of the JDK and common libraries. In these, a long number is known to be a
 * counter.
 */
#ifndef JDIAG_REDACT_RULES_THREAD_FACTORIES_H
#define JDIAG_REDACT_RULES_THREAD_FACTORIES_H

#include "core/span.h"

#define COUNTER_MAX_DIGITS 7

/*
 * Whether the number that begins at `digits` is such a counter. `cut` means that the name may be
 * truncated.
 */
bool thread_factories_has_counter_at(struct span name, const char *digits, bool cut);

#endif
