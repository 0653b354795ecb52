/* jdiag threaddump: print dumps, and seal them too if asked. */
#include "formats/threaddump/threaddump.h"

#include "cli/capture.h"
#include "cli/request.h"
#include "cli/select_jvm.h"
#include "cli/signals.h"
#include "core/clock.h"
#include "report/json.h"
#include "report/text/text.h"

static int check_usage(const struct options *options, struct error *err)
{
	if (seal_is_asked_for(options) && !options->output)
		return error_set(err, ERROR_USAGE, "add -o FILE",
				 "-r, -R, --retain, --armor, --checkpoints and --plaintext are for "
				 "an artifact, and threaddump writes one only with -o");

	char limit[CLOCK_TEXT_BYTES];
	if ((options->count - 1) * options->every_ns > COLLECT_MAX_DURATION_NS)
		return error_set(err, ERROR_USAGE, "lower --count or --every",
				 "a series of dumps can last %s at most",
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
	for (uint32_t i = 0; i < model_dump_count(capture_model(capture)); i++)
		if (threaddump_print(capture, i, &to.sink, err) < 0)
			return -1;
	return 0;
}

static void tell_outcomes(const struct model *model, struct console *console)
{
	for (uint32_t i = 0; i < model->outcomes.count; i++) {
		const struct outcome *outcome = table_row(&model->outcomes, i);
		const char *message = outcome->message ? model_text(model, outcome->message)
						       : outcome_status_name(outcome->status);
		if (outcome->status != OUTCOME_OK)
			diagnostics_warn(&console->diag, model_text(model, outcome->next), "%s: %s",
					 model_text(model, outcome->collector), message);
		else if (outcome->message)
			diagnostics_notice(&console->diag, "jdiag: %s: %s",
					   model_text(model, outcome->collector), message);
	}
}

/* Seals first, so that nothing in the analysis can cost the capture. */
static int seal_and_print(const struct capture *capture, const struct roles *roles,
			  struct seal *seal, struct console *console, struct error *err)
{
	AUTO_ANALYSIS_MEMBERS struct analysis_members analysis = {roles, .wants_page = true};
	bool sealed = capturing_seal(seal, capture, NULL, &analysis, err) == 0;
	int status = analysis.has_verdict ? capture_exit_status(capture) : STATUS_PARTIAL;

	AUTO_BUFFER struct buffer result = {0};
	struct error cause;
	if (!seal_uses_stdout(seal) &&
	    (analysis.has_verdict || seal->options->format == FORMAT_TEXT) &&
	    append_dumps(capture, seal->options, roles, &result, &cause) < 0) {
		capturing_warn_of_analysis(console, "printed dump", &cause);
		buffer_deinit(&result);
		status = STATUS_PARTIAL;
	}
	if (!sealed)
		return capturing_fail(seal, &result, console, err);

	status = capturing_conclude(status, console, &result);
	AUTO_BUFFER struct buffer receipt = {0};
	capturing_append_receipt(seal, capture, &receipt);
	console_print_stderr(console, &receipt);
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
	if (check_usage(options, err) < 0 || load_knowledge(options, &roles, err) < 0 ||
	    select_jvm(options, policy, console, &request.pid, err) < 0 ||
	    (options->output && seal_prepare(&seal, invocation, SEAL_CAPTURE, err) < 0))
		return -1;

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (capturing_collect(invocation, &seal, &request, &raw, err) < 0 ||
	    gate_redact_once(&raw, policy, &capture, err) < 0)
		return -1;

	int status = options->output ? seal_and_print(capture, &roles, &seal, console, err)
				     : print(capture, &roles, invocation, err);
	tell_outcomes(capture_model(capture), console);
	return status;
}
