/*
 * Ctrl-C, SIGTERM and SIGHUP during a capture. They only make a descriptor readable, so that what
 * has been collected can still be written. A second Ctrl-C ends the process at once.
 */
#ifndef JDIAG_CLI_SIGNALS_H
#define JDIAG_CLI_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

/* Call it once. The descriptor lasts as long as the process. */
int signals_catch(int *stop_fd, struct error *err);

/* True after SIGTERM or SIGHUP, which SIGKILL may follow; or after a Ctrl-C since `since_ns`. */
bool signals_exit_is_urgent(int64_t since_ns);

/* Call it when the capture is safe. SIGTERM then ends the process, even in a blocked write. */
void signals_release(void);

#endif
