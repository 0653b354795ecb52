#include "cli/analyse.h"

#include <fcntl.h>

#include "analysis/fleet/findings.h"
#include "cli/commands.h"
#include "core/format.h"
#include "core/text.h"

#define SITE_KNOWLEDGE "/etc/jdiag/knowledge.json"

static int read_knowledge(const char *path, struct roles *roles, struct error *err)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	AUTO_BUFFER struct buffer json = {0};
	if (fd < 0)
		return error_from_errno(err, "check the file's name and your right to read it",
					"cannot open it");
	if (buffer_read_all(&json, fd, ROLES_MAX_FILE_BYTES, err) == 0)
		return roles_add(roles, json.data, json.length, err);
	return err->code != ERROR_LIMIT
		       ? -1
		       : error_set(err, ERROR_LIMIT, "check that it is the right file",
				   "it may have %zu MiB at most", ROLES_MAX_FILE_BYTES >> 20);
}

static int add_knowledge(const char *path, struct roles *roles, struct error *err)
{
	if (read_knowledge(path, roles, err) == 0)
		return 0;
	AUTO_BUFFER struct buffer shown = {0};
	text_append_printable(&shown, path);
	return error_prefix(err, "knowledge file %s", buffer_text(&shown));
}

int load_knowledge(const struct options *options, struct roles *roles, struct error *err)
{
	if (roles_init(roles, err) < 0 ||
	    (access(SITE_KNOWLEDGE, F_OK) == 0 && add_knowledge(SITE_KNOWLEDGE, roles, err) < 0))
		return -1;
	for (size_t i = 0; i < options->knowledge.count; i++)
		if (add_knowledge(options->knowledge.words[i], roles, err) < 0)
			return -1;
	return 0;
}

int input_analyse(struct analysis_result *analysed, struct input *loaded,
		  const struct view_filter *filter, const struct roles *roles, struct error *err)
{
	if (analysis_result_init(analysed, loaded->capture, filter, roles, err) < 0)
		return -1;
	return loaded->fleet.captures.count > 1 && !view_is_timed(&analysed->view)
		       ? fleet_analyse(&loaded->fleet, &analysed->verdict, err)
		       : 0;
}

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
