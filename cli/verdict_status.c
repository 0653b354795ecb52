#include "cli/verdict_status.h"

#include "core/format.h"

int analysis_exit_status(const struct analysis_result *analysed, const struct options *options,
			 int status)
{
	if (options->fail_on && status == STATUS_DONE && view_is_empty(&analysed->view))
		status = STATUS_PARTIAL;
	bool is_met =
		options->fail_on && (int)verdict_severity(&analysed->verdict) >= options->fail_on;
	return is_met && (status == STATUS_DONE || status == STATUS_PARTIAL) ? STATUS_FOUND
									     : status;
}

void warn_of_empty_view(const struct view *view, struct console *console)
{
	if (!view_has_any_thread(view))
		diagnostics_warn(&console->diag,
				 "the pattern must match the whole name, as in 'http-*'",
				 "no thread matches '%s'", view->filter.thread);
	if (view_is_past_the_end(view))
		diagnostics_warn(&console->diag, NULL,
				 "--from is past the end of the capture, which is %s",
				 format_time((double)view->model.duration_ns).text);
}
