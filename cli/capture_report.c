#include "cli/capture_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/capture.h"
#include "cli/request.h"
#include "cli/result_output.h"
#include "cli/save.h"
#include "cli/select_jvm.h"
#include "cli/verdict_status.h"
#include "core/format.h"
#include "core/secret.h"
#include "redact/recording.h"
#include "report/text/text.h"

struct report_state {
	struct invocation *invocation;
	struct roles roles;
	struct seal seal;
	struct result_output html;
	struct buffer recording;
	struct capture *capture;
	struct attachments attachments;
	struct analysis_result analysed; /* valid if attachments.has_verdict */
};

static void report_state_deinit(struct report_state *state)
{
	analysis_result_deinit(&state->analysed);
	attachments_deinit(&state->attachments);
	capture_cleanup(&state->capture);
	buffer_deinit(&state->recording);
	result_output_deinit(&state->html);
	seal_deinit(&state->seal);
	roles_deinit(&state->roles);
}

static int append_verdict(struct report_state *state, bool has_artifact, struct buffer *out,
			  struct error *err)
{
	const struct options *options = state->invocation->options;
	const struct verdict *verdict = &state->analysed.verdict;
	if (analysis_result_init(&state->analysed, state->capture, &VIEW_WHOLE, &state->roles,
				 err) < 0)
		return -1;
	if (options->format != FORMAT_JSON)
		return report_append_text(
			verdict,
			&(struct text_style){PROFILE_COUNT, .details = options->details,
					     .memory = options->walk == HEAP_WALK_ONCE ||
						       options->walk == HEAP_WALK_TWICE},
			out, err);
	const struct json_artifact artifact = save_json_artifact(&state->seal);
	return report_append_json(
		verdict,
		&(struct json_extras){PROFILE_COUNT, .artifact = has_artifact ? &artifact : NULL},
		out, err);
}

/* Replaces `out` by what can be said without a verdict. */
static void describe_without_verdict(const struct report_state *state, struct buffer *out)
{
	const struct json_artifact artifact = save_json_artifact(&state->seal);
	buffer_deinit(out);
	if (state->invocation->options->format == FORMAT_JSON &&
	    report_append_json_without_verdict(state->capture, &artifact, out, &(struct error){0}) <
		    0)
		buffer_deinit(out);
}

static int print_without_artifact(const struct report_state *state, struct buffer *result,
				  struct error *err)
{
	if (!state->attachments.has_verdict)
		return error_set(err, ERROR_SYSTEM,
				 request_wants_artifact(state->invocation->options)
					 ? "capture again with a public key"
					 : "capture again with -o FILE",
				 "there is neither a verdict nor an artifact");
	return console_print(state->invocation->console, result, err) < 0
		       ? -1
		       : capture_exit_status(state->capture);
}

static int print_with_artifact(const struct report_state *state, struct buffer *result)
{
	struct console *console = state->invocation->console;
	bool is_json = state->invocation->options->format == FORMAT_JSON;
	if (!state->attachments.has_verdict)
		describe_without_verdict(state, result);
	int status = state->attachments.has_verdict ? capture_exit_status(state->capture)
						    : STATUS_PARTIAL;
	AUTO_BUFFER struct buffer summary = {0};
	save_append_summary_and_hint(&state->seal, state->capture, &summary);
	if (!is_json)
		buffer_printf(result, "\n%s", buffer_text(&summary));
	if (seal_uses_stdout(&state->seal)) {
		console_print_stderr(console, result);
		return status;
	}

	status = save_print_result(status, console, result);
	bool was_printed = !result->length;
	if (is_json || !was_printed)
		console_print_stderr(console, &summary);
	return status;
}

/* Writes the artifact first, so that a failure in the analysis cannot lose the capture. */
static int save_and_print(struct report_state *state, struct error *err)
{
	struct console *console = state->invocation->console;
	bool wants_artifact = seal_is_prepared(&state->seal);
	bool has_failed =
		save_capture(&state->seal, state->invocation, state->capture, &state->recording,
			     &state->roles, &state->attachments, err) < 0;
	AUTO_BUFFER struct buffer result = {0};
	struct error cause;
	if (state->attachments.has_verdict &&
	    append_verdict(state, wants_artifact && !has_failed, &result, &cause) < 0) {
		attachments_warn_missing(&console->diag, "verdict", &cause);
		state->attachments.has_verdict = false;
	}
	if (has_failed)
		return save_print_after_failure(&state->seal, &result, console, err);
	return wants_artifact ? print_with_artifact(state, &result)
			      : print_without_artifact(state, &result, err);
}

static int prepare_html(struct report_state *state, struct error *err)
{
	const struct options *options = state->invocation->options;
	if (!options->html)
		return 0;
	if (output_is_stdout(options->html) ||
	    (options->output && strcmp(options->output, options->html) == 0))
		return error_set(err, ERROR_USAGE, "for example: --html report.html",
				 "--html needs a file of its own");
	if (result_output_prepare(&state->html, "--html", options->html, state->invocation->console,
				  err) < 0)
		return error_set_next(
			err, "give --html a new file in a directory that you can write to");
	return 0;
}

/* Returns `status`, or a worse one. */
static int write_html(struct report_state *state, int status)
{
	const struct diagnostics *diag = &state->invocation->console->diag;
	const struct buffer *page = &state->attachments.page;
	struct error err;
	if (page->length && result_output_write(&state->html, page, &err) == 0) {
		diagnostics_notice(diag, "Wrote %s (%s, NOT encrypted): open it in a browser",
				   state->html.output.path,
				   format_bytes((double)page->length).text);
		return status;
	}
	if (page->length) /* otherwise attachments_make has warned */
		diagnostics_warn(diag,
				 "make it from the artifact with jdiag report FILE --format html",
				 "no HTML report: %s", err.message);
	return status == STATUS_DONE ? STATUS_PARTIAL : status;
}

/* Only for the command whose default is a walk. */
static void note_forbidden_walk(const struct invocation *invocation, struct model *model)
{
	const struct options *options = invocation->options;
	const char *key = policy_key_against_heap_walk(&invocation->policy);
	if (!key || !(options->command->flags & COMMAND_ONLY_MEMORY) ||
	    options->walk == HEAP_WALK_NEVER)
		return;
	char message[96];
	snprintf(message, sizeof message, "the policy does not allow a heap walk (%s)", key);
	model_add_outcome(model, profile_name(PROFILE_RETAINED), OUTCOME_SKIPPED, message,
			  POLICY_NEXT_SHOW);
}

int capture_and_report(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	const struct policy *policy = &invocation->policy;
	__attribute__((cleanup(report_state_deinit))) struct report_state state = {
		invocation, .recording = secret_buffer()};
	struct collect_request request = request_from_options(options, policy, &state.recording);
	if (request.jfr_ns > COLLECT_MAX_JFR_NS)
		return error_set(err, ERROR_USAGE, "give --jfr its own duration, as in --jfr 10m",
				 "--jfr records for 10m at most");
	if (prepare_html(&state, err) < 0 ||
	    knowledge_load(&options->knowledge, &state.roles, err) < 0 ||
	    select_jvm(options, policy, invocation->console, &request.pid, err) < 0 ||
	    (request_wants_artifact(options) &&
	     save_prepare(&state.seal, invocation, SAVE_OPTIONAL_CAPTURE, err) < 0))
		return -1;

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	if (capture_run(invocation, &state.seal, &request, &raw, err) < 0)
		return -1;
	note_forbidden_walk(invocation, &raw.model);
	if (recording_redact_with_capture(&state.recording, &raw, policy, &state.capture, err) < 0)
		return -1;
	int status = save_and_print(&state, err);
	if (options->html && !(status < 0 && err->code == ERROR_REFUSED))
		status = write_html(&state, status);
	if (status < 0 || !state.attachments.has_verdict)
		return status;
	return analysis_exit_status(&state.analysed, options, status);
}
