/*
 * Ctrl-C, SIGTERM and SIGHUP during a capture. They only make a descriptor readable, so that what
 * has been collected can still be sealed. A second Ctrl-C ends the process at once.
 */
#ifndef JDIAG_CLI_SIGNALS_H
#define JDIAG_CLI_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

/* Call it once. The descriptor lasts as long as the process. */
int signals_catch(int *stop_fd, struct error *err);

/* Whether SIGTERM or SIGHUP has come, which a SIGKILL may follow; or a Ctrl-C since that time. */
bool signals_exit_is_urgent(int64_t since_ns);

/* Once nothing is left to lose, SIGTERM ends the process again, even if a write is blocked. */
void signals_release(void);

#endif
