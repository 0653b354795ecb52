/* Telling the user how long the JVM will stand still, and getting a yes for it. */
#ifndef JDIAG_CLI_CONFIRM_H
#define JDIAG_CLI_CONFIRM_H

#include "cli/commands.h"
#include "collectors/heap/heap.h"

/* A histogram that keeps within `budget_ns` is only announced. */
int confirm_pause(const struct heap_request *request, const struct heap_estimate *estimate,
		  int64_t budget_ns, bool is_given, struct console *console, struct error *err);

#endif
