/*
 * Warnings and notices: messages for the user that do not make a call fail. A module formats the
 * message, and the owner of the struct decides where it goes. A message never quotes text from a
 * JVM. A NULL `struct diagnostics *` discards everything.
 */
#ifndef JDIAG_CORE_DIAGNOSTICS_H
#define JDIAG_CORE_DIAGNOSTICS_H

#include "core/cleanup.h"

#define DIAGNOSTIC_MAX_BYTES 8192 /* a longer message is cut */

enum diagnostic_level {
	DIAGNOSTIC_NOTICE,  /* what was done; --quiet hides it */
	DIAGNOSTIC_WARNING, /* what went wrong; always shown */
};

struct diagnostics {
	/* `next` is the next step, or "". */
	void (*emit)(void *context, enum diagnostic_level level, const char *message,
		     const char *next);
	void *context;
};

PRINTF_LIKE(2) void diagnostics_notice(const struct diagnostics *diag, const char *format, ...);

/* `next` may be NULL. */
PRINTF_LIKE(3)
void diagnostics_warn(const struct diagnostics *diag, const char *next, const char *format, ...);

#endif
