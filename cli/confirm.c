#include "cli/confirm.h"

#include <stdio.h>
#include <strings.h>

#include "core/format.h"
#include "core/span.h"

static bool answers_yes(void)
{
	char line[64] = "";
	fputs("Go on? [y/N] ", stderr);
	struct span answer = span_of(fgets(line, sizeof line, stdin) ? line : "");
	answer = span_take_line(&answer);
	return !span_is_empty(answer) && span_length(answer) <= strlen("yes") &&
	       strncasecmp(answer.at, "yes", span_length(answer)) == 0;
}

int confirm_pause(const struct heap_request *request, const struct heap_estimate *estimate,
		  int64_t budget_ns, bool is_given, struct console *console, struct error *err)
{
	AUTO_BUFFER struct buffer terms = {0};
	buffer_printf(
		&terms,
		"a %s pauses JVM %d for about %s (%s of heap in use), and causes %s collection",
		request->is_histogram ? "histogram" : "heap dump", request->pid,
		format_time((double)estimate->pause_ns).text,
		format_bytes((double)estimate->used_bytes).text,
		estimate->collects ? "a full" : "no");
	if (estimate->collection_bug)
		buffer_printf(&terms, "; a collection is left out, as %s",
			      estimate->collection_bug);
	if (estimate->max_pause_ns)
		buffer_printf(&terms, "; it is given up after %s",
			      format_time((double)estimate->max_pause_ns).text);
	if (request->scratch)
		buffer_printf(&terms,
			      "; it cannot be cut short, and meanwhile it lies unscrubbed in %s",
			      request->scratch);

	if (is_given || (request->is_histogram && estimate->pause_ns <= budget_ns)) {
		diagnostics_notice(&console->diag, "jdiag: %s", buffer_text(&terms));
		return 0;
	}
	if (!isatty(STDIN_FILENO))
		return error_set(err, ERROR_USAGE,
				 "there is no terminal to ask on; to accept that, add --yes", "%s",
				 buffer_text(&terms));
	diagnostics_warn(&console->diag, "a liveness probe may fail meanwhile", "%s",
			 buffer_text(&terms));
	return answers_yes() ? 0
			     : error_set(err, ERROR_INTERRUPTED, NULL,
					 "nothing was taken, and the JVM was not paused");
}
