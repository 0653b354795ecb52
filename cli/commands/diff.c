/* jdiag diff: what changed from one capture to another. */
#include <string.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "cli/result_output.h"
#include "cli/verdict_status.h"
#include "input/load.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text/text.h"

struct operand {
	struct input input;
	struct analysis_result analysed;
};

static void operand_deinit(struct operand *operand)
{
	analysis_result_deinit(&operand->analysed);
	input_deinit(&operand->input);
}

static int operand_init(struct operand *operand, struct invocation *invocation, enum side side,
			const struct roles *roles, struct error *err)
{
	const struct options *options = invocation->options;
	struct input_config config = invocation_input_config(invocation);
	config.paths = (struct text_list){options->operands.words + side, 1};
	config.extra_selectors = options->side_selectors[side];
	config.roles = roles;
	if (input_load(&config, &operand->input, err) < 0)
		return -1;
	const struct view_filter filter = {PROFILE_COUNT, options->thread, options->from_ns,
					   options->to_ns};
	return input_analyse(&operand->analysed, &operand->input, &filter, roles, err);
}

/* --fail-on must not pass because a mistyped pattern left nothing to compare. */
static int check_threads(const struct operand *before, const struct operand *after,
			 struct error *err)
{
	bool has_before = view_has_any_thread(&before->analysed.view);
	if (has_before && view_has_any_thread(&after->analysed.view))
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
			 "the pattern must match the whole name, as in 'http-*'",
			 "no thread matches '%s' in %s", after->analysed.view.filter.thread,
			 has_before ? "AFTER" : "BEFORE");
}

static int append_result(const struct diff *diff, const struct options *options, int64_t before_ns,
			 int64_t after_ns, struct buffer *out, struct error *err)
{
	if (options->format == FORMAT_JSON)
		return report_append_diff_json(diff, out, err);
	if (options->format == FORMAT_TEXT)
		return report_append_diff_text(diff, options->details, out, err);
	int64_t expires_unix_ns =
		before_ns && after_ns ? MIN(before_ns, after_ns) : before_ns + after_ns;
	return report_append_diff_page(diff, expires_unix_ns, out, err);
}

int diff_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	const char **words = options->operands.words;
	if (strcmp(words[SIDE_BEFORE], "-") == 0 && strcmp(words[SIDE_AFTER], "-") == 0)
		return error_set(err, ERROR_USAGE, "name a file for one of them",
				 "standard input cannot be both BEFORE and AFTER");
	AUTO_RESULT_OUTPUT struct result_output result = {0};
	AUTO_ROLES struct roles roles = {0};
	__attribute__((cleanup(operand_deinit))) struct operand before = {0}, after = {0};
	if (result_output_prepare(&result, "-o", options->output, console, err) < 0 ||
	    (options->format == FORMAT_HTML && result_output_check_html(&result, err) < 0) ||
	    knowledge_load(&options->knowledge, &roles, err) < 0 ||
	    operand_init(&before, invocation, SIDE_BEFORE, &roles, err) < 0 ||
	    operand_init(&after, invocation, SIDE_AFTER, &roles, err) < 0 ||
	    check_threads(&before, &after, err) < 0)
		return -1;

	const struct diff_request request = {{&before.analysed.verdict, &after.analysed.verdict},
					     (enum profile_kind)options->profile,
					     options->idle};
	AUTO_DIFF struct diff diff = {0};
	AUTO_BUFFER struct buffer text = {0};
	if (diff_init(&diff, &request, err) < 0 ||
	    append_result(&diff, options, before.input.expires_unix_ns, after.input.expires_unix_ns,
			  &text, err) < 0)
		return -1;

	/* --fail-on applies even if the reader closes the pipe early, as head does. */
	if (result_output_write(&result, &text, err) < 0 && !console->reader_gone)
		return -1;
	return options->fail_on && (int)diff.severity >= options->fail_on ? STATUS_FOUND
									  : STATUS_DONE;
}
