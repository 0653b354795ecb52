/* jdiag threaddump: prints thread dumps, and with -o also writes them as an artifact. */
#include "formats/threaddump/threaddump.h"

#include "cli/capture.h"
#include "cli/request.h"
#include "cli/save.h"
#include "cli/select_jvm.h"
#include "cli/signals.h"
#include "cli/verdict_status.h"
#include "core/clock.h"
#include "report/outcomes.h"
#include "report/text/text.h"

static int check_usage(const struct options *options, struct error *err)
{
	if (save_has_options(options) && !options->output)
		return error_set(err, ERROR_USAGE, "add -o FILE",
				 "-r, -R, --retain, --armor, --checkpoints and --plaintext are for "
				 "an artifact, and threaddump writes one only with -o");

	char limit[CLOCK_TEXT_BYTES];
	if ((options->count - 1) * options->every_ns > COLLECT_MAX_DURATION_NS)
		return error_set(err, ERROR_USAGE, "lower --count or --every",
				 "a series of thread dumps can last %s at most",
				 clock_format_duration(COLLECT_MAX_DURATION_NS, limit));
	return 0;
}

static int append_dumps(const struct capture *capture, const struct options *options,
			const struct roles *roles, struct buffer *out, struct error *err)
{
	if (options->format != FORMAT_TEXT) {
		AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
		if (analysis_result_init(&analysed, capture, &VIEW_WHOLE, roles, err) < 0)
			return -1;
		const struct text_style style = {PROFILE_COUNT, .summary = true,
						 .idle = options->idle};
		if (options->format == FORMAT_SUMMARY)
			return report_append_text(&analysed.verdict, &style, out, err);
		return report_append_json(
			&analysed.verdict,
			&(struct json_extras){PROFILE_COUNT, .thread_lists = true}, out, err);
	}
	struct buffer_sink to = sink_to_buffer(out);
	return threaddump_print_all(capture, NULL, &to.sink, err);
}

/* Writes the artifact first, so that a failure in the analysis cannot lose the capture. */
static int save_and_print(const struct capture *capture, const struct roles *roles,
			  struct seal *seal, const struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_ATTACHMENTS struct attachments attachments = {0};
	bool is_saved =
		save_capture(seal, invocation, capture, NULL, roles, &attachments, err) == 0;
	int status = attachments.has_verdict ? capture_exit_status(capture) : STATUS_PARTIAL;

	AUTO_BUFFER struct buffer result = {0};
	struct error cause;
	if (!seal_uses_stdout(seal) &&
	    (attachments.has_verdict || options->format == FORMAT_TEXT) &&
	    append_dumps(capture, options, roles, &result, &cause) < 0) {
		attachments_warn_missing(&console->diag, "printed thread dump", &cause);
		buffer_deinit(&result);
		status = STATUS_PARTIAL;
	}
	if (!is_saved)
		return save_print_after_failure(seal, &result, console, err);

	status = save_print_result(status, console, &result);
	AUTO_BUFFER struct buffer summary = {0};
	save_append_summary_and_hint(seal, capture, &summary);
	console_print_stderr(console, &summary);
	return status;
}

static int print(const struct capture *capture, const struct roles *roles,
		 const struct invocation *invocation, struct error *err)
{
	signals_release();
	AUTO_BUFFER struct buffer result = {0};
	if (append_dumps(capture, invocation->options, roles, &result, err) < 0 ||
	    (console_print(invocation->console, &result, err) < 0 &&
	     !invocation->console->reader_gone))
		return -1;
	return capture_exit_status(capture);
}

int threaddump_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	const struct policy *policy = &invocation->policy;
	struct collect_request request = request_from_options(options, policy, NULL);
	AUTO_SEAL struct seal seal = {0};
	AUTO_ROLES struct roles roles = {0};
	if (check_usage(options, err) < 0 || knowledge_load(&options->knowledge, &roles, err) < 0 ||
	    select_jvm(options, policy, console, &request.pid, err) < 0 ||
	    (options->output && save_prepare(&seal, invocation, SAVE_CAPTURE, err) < 0))
		return -1;

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (capture_run(invocation, &seal, &request, &raw, err) < 0 ||
	    gate_redact_once(&raw, policy, &capture, err) < 0)
		return -1;

	int status = options->output ? save_and_print(capture, &roles, &seal, invocation, err)
				     : print(capture, &roles, invocation, err);
	outcomes_report(capture_model(capture), OUTCOME_OK, &console->diag);
	return status;
}
