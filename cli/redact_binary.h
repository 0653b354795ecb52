/* `jdiag redact` for JFR recordings and heap dumps, which keep their binary format. */
#ifndef JDIAG_CLI_REDACT_BINARY_H
#define JDIAG_CLI_REDACT_BINARY_H

#include "artifact/input_file.h"
#include "cli/commands.h"
#include "cli/result_output.h"
#include "formats/hprof/scrubber.h"

/* The file is a JFR recording or a heap dump. Returns an exit status, or -1. */
int redact_binary_file(struct invocation *invocation, struct input_file *file,
		       struct result_output *result, struct error *err);

/* Appends what was scrubbed. If data was lost, it warns and returns STATUS_PARTIAL. */
int redact_append_heap_summary(const struct hprof_stats *stats, struct buffer *out,
			       struct console *console);

#endif
