/* `jdiag redact` for the files that come out in their own binary format. */
#ifndef JDIAG_CLI_REDACT_BINARY_H
#define JDIAG_CLI_REDACT_BINARY_H

#include "artifact/input_file.h"
#include "cli/commands.h"
#include "cli/result_output.h"
#include "formats/hprof.h"

/* The file is a JFR recording or a heap dump. Returns an exit status, or -1. */
int redact_binary_file(struct invocation *invocation, struct input_file *file,
		       struct result_output *result, struct error *err);

/* Appends a line on what was scrubbed, and warns of any loss. Returns the exit status for that. */
int redact_append_heap_summary(const struct hprof_stats *tally, struct buffer *out,
			       struct console *console);

#endif
