/* jdiag attach: capture, redact, seal, and print the verdict. */
#include <string.h>

#include "cli/capture.h"
#include "cli/request.h"
#include "cli/result_output.h"
#include "cli/select_jvm.h"
#include "core/format.h"
#include "core/secret.h"
#include "report/json.h"
#include "report/text/text.h"

/* `seal` is NULL if no artifact could be written. */
static int append_result(const struct verdict *verdict, const struct options *options,
			 const struct seal *seal, struct buffer *out, struct error *err)
{
	if (options->format != FORMAT_JSON)
		return report_append_text(
			verdict, &(struct text_style){PROFILE_COUNT, .details = options->details},
			out, err);
	struct json_artifact artifact;
	if (seal)
		artifact = capturing_json_artifact(seal);
	return report_append_json(
		verdict, &(struct json_extras){PROFILE_COUNT, .artifact = seal ? &artifact : NULL},
		out, err);
}

/* Leaves it redacted and gzipped; or empty, with an outcome that says why. */
static void redact_recording(struct buffer *recording, struct gate *gate, struct raw_capture *raw)
{
	AUTO_BUFFER struct buffer original = buffer_take(recording);
	struct fd_source source = source_of(original.data, original.length, -1);
	struct error err;
	if (capturing_redact_recording(&source.source, gate, recording, &err) == 0)
		return;
	buffer_deinit(recording);
	error_prefix(&err, "withheld");
	model_add_outcome(&raw->model, "jfr", OUTCOME_PARTIAL, err.message, NULL);
}

static int pass_gate(struct raw_capture *raw, struct buffer *recording, const struct policy *policy,
		     struct capture **capture, struct error *err)
{
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	if (gate_learn(&gate, raw, err) < 0)
		return -1;
	if (recording->length)
		redact_recording(recording, &gate, raw);
	return gate_redact(&gate, raw, capture, err);
}

/* For a capture that has an artifact and no verdict. */
static void append_unjudged(const struct capture *capture, const struct seal *seal,
			    struct buffer *out)
{
	const struct json_artifact artifact = capturing_json_artifact(seal);
	buffer_deinit(out);
	if (seal->options->format == FORMAT_JSON &&
	    report_append_json_without_verdict(capture, &artifact, out, &(struct error){0}) < 0)
		buffer_deinit(out);
}

/* For a user who chose to have no artifact. */
static int print_alone(const struct capture *capture, bool has_verdict, struct buffer *result,
		       struct console *console, struct error *err)
{
	if (!has_verdict)
		return error_set(err, ERROR_SYSTEM, "capture again with a public key",
				 "there is neither a verdict nor an artifact");
	return console_print(console, result, err) < 0 ? -1 : capture_exit_status(capture);
}

/* Seals first, so that nothing in the analysis can cost the capture. Fills in the judgement. */
static int deliver(const struct capture *capture, const struct buffer *recording, struct seal *seal,
		   struct analysis_members *analysis, struct analysis_result *analysed,
		   struct error *err)
{
	struct console *console = seal->invocation->console;
	bool as_json = seal->options->format == FORMAT_JSON;
	bool sealed = capturing_seal(seal, capture, recording, analysis, err) == 0;
	AUTO_BUFFER struct buffer result = {0};
	struct error cause;
	if (analysis->has_verdict &&
	    (analysis_result_init(analysed, capture, &VIEW_WHOLE, analysis->roles, &cause) < 0 ||
	     append_result(&analysed->verdict, seal->options,
			   sealed && !seal->is_declined ? seal : NULL, &result, &cause) < 0)) {
		capturing_warn_of_analysis(console, "verdict", &cause);
		analysis->has_verdict = false;
	}
	if (!sealed)
		return capturing_fail(seal, &result, console, err);
	if (seal->is_declined)
		return print_alone(capture, analysis->has_verdict, &result, console, err);
	if (!analysis->has_verdict)
		append_unjudged(capture, seal, &result);

	int status = analysis->has_verdict ? capture_exit_status(capture) : STATUS_PARTIAL;
	AUTO_BUFFER struct buffer receipt = {0};
	capturing_append_receipt(seal, capture, &receipt);
	if (!as_json)
		buffer_printf(&result, "\n%s", buffer_text(&receipt));
	if (seal_uses_stdout(seal)) {
		console_print_stderr(console, &result);
		return status;
	}

	status = capturing_conclude(status, console, &result);
	bool printed = !result.length;
	if (as_json || !printed)
		console_print_stderr(console, &receipt);
	return status;
}

static int prepare_page(const struct options *options, struct console *console,
			struct result_output *page, struct error *err)
{
	if (!options->html)
		return 0;
	if (output_is_stdout(options->html) ||
	    (options->output && strcmp(options->output, options->html) == 0))
		return error_set(err, ERROR_USAGE, "for example: --html report.html",
				 "--html needs a file of its own");
	if (result_output_prepare(page, "--html", options->html, console, err) < 0)
		return error_set_next(err,
				      "give --html a new file in a folder that you can write to");
	return 0;
}

/* Returns `status`, or a worse one. It comes after the artifact, which matters more. */
static int write_page(const struct buffer *html, struct result_output *page,
		      struct console *console, int status)
{
	struct error err;
	if (!html->length) /* that has been said */
		return status == STATUS_DONE ? STATUS_PARTIAL : status;
	if (result_output_write(page, html, &err) == 0) {
		diagnostics_notice(&console->diag,
				   "Wrote %s (%s, NOT encrypted): open it in a browser",
				   page->output.path, format_bytes((double)html->length).text);
		return status;
	}
	diagnostics_warn(&console->diag,
			 "jdiag report FILE --format html makes it from the artifact",
			 "no page: %s", err.message);
	return status == STATUS_DONE ? STATUS_PARTIAL : status;
}

int attach_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_BUFFER struct buffer recording = secret_buffer();
	struct collect_request request =
		request_from_options(options, &invocation->policy, &recording);
	if (request.jfr_ns > COLLECT_MAX_JFR_NS)
		return error_set(err, ERROR_USAGE, "give it a time of its own, as in --jfr 10m",
				 "--jfr records for 10m at most");
	AUTO_SEAL struct seal seal = {0};
	AUTO_ROLES struct roles roles = {0};
	AUTO_RESULT_OUTPUT struct result_output page = {0};
	if (prepare_page(options, console, &page, err) < 0 ||
	    load_knowledge(options, &roles, err) < 0 ||
	    select_jvm(options, &invocation->policy, console, &request.pid, err) < 0 ||
	    seal_prepare(&seal, invocation, SEAL_OPTIONAL_CAPTURE, err) < 0)
		return -1;

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (capturing_collect(invocation, &seal, &request, &raw, err) < 0 ||
	    pass_gate(&raw, &recording, &invocation->policy, &capture, err) < 0)
		return -1;
	AUTO_ANALYSIS_MEMBERS struct analysis_members analysis = {&roles, .wants_page = true};
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	int status = deliver(capture, &recording, &seal, &analysis, &analysed, err);
	if (options->html && !(status < 0 && err->code == ERROR_REFUSED))
		status = write_page(&analysis.page, &page, console, status);
	if (status < 0 || !analysis.has_verdict)
		return status;
	return analysis_exit_status(&analysed, options, status);
}
