/*
 * Runs the analysis in a child process, so that its crash or its hang cannot take with it a capture
 * that has not been written yet.
 */
#ifndef JDIAG_CLI_ISOLATION_H
#define JDIAG_CLI_ISOLATION_H

#include "core/sink.h"

/* Only what it writes to `out` and `err` reaches the caller. */
typedef int isolated_work(const void *context, struct sink *out, struct error *err);

/*
 * Appends what the work wrote, even if it then failed. It has a minute, or 5 s after SIGTERM
 * or a Ctrl-C during it. Where no process can be started, it runs in this one.
 */
int isolation_run(isolated_work *work, const void *context, struct buffer *out, struct error *err);

#endif
