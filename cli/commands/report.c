/* jdiag report: analyses or converts captures, in one of several output formats. */
#include "cli/commands.h"
#include "cli/result_output.h"
#include "cli/verdict_status.h"
#include "core/clock.h"
#include "core/text.h"
#include "formats/folded/folded.h"
#include "formats/jfr/jfr.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"
#include "input/load.h"
#include "report/json.h"
#include "report/outcomes.h"
#include "report/page/page.h"
#include "report/text/text.h"

struct report_state {
	const struct options *options;
	const struct view *view;
	const struct verdict *verdict; /* for the formats that give one */
	enum profile_kind profile;     /* for a format that holds one */
	int64_t expires_unix_ns;
	struct sink *out;
};

static int write_text(const struct report_state *state, struct error *err)
{
	const struct options *options = state->options;
	const struct model *model = &state->view->model;
	struct text_style style = {.profile = (enum profile_kind)options->profile,
				   .summary = options->format == FORMAT_SUMMARY,
				   .idle = options->idle,
				   .by_thread = options->by_thread,
				   .by_samples = options->value == VALUE_SAMPLES};

	/*
	 * These options imply --details. So does an imported profile, which has little else to
	 * show.
	 */
	style.details = options->details || style.profile != PROFILE_COUNT || style.idle ||
			style.by_thread || style.by_samples ||
			(model->level == LEVEL_FILE && !model_dump_count(model));
	AUTO_BUFFER struct buffer text = {0};
	if (report_append_text(state->verdict, &style, &text, err) < 0)
		return -1;
	return sink_drain(state->out, &text, err);
}

static int write_json(const struct report_state *state, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	if (report_append_json(
		    state->verdict,
		    &(struct json_extras){.profile = (enum profile_kind)state->options->profile},
		    &text, err) < 0)
		return -1;
	return sink_drain(state->out, &text, err);
}

static int write_html(const struct report_state *state, struct error *err)
{
	const struct options *options = state->options;
	const struct page_style style = {.expires_unix_ns = state->expires_unix_ns,
					 .by_thread = options->by_thread,
					 .profile = (enum profile_kind)options->profile,
					 .idle = options->idle,
					 .by_samples = options->value == VALUE_SAMPLES};
	AUTO_BUFFER struct buffer page = {0};
	if (report_append_page(state->verdict, &style, &page, err) < 0)
		return -1;
	return sink_drain(state->out, &page, err);
}

static int write_folded(const struct report_state *state, struct error *err)
{
	const struct folded_options folded = {
		.profile = state->profile,
		.by_thread = state->options->by_thread,
		.count_samples = state->options->value == VALUE_SAMPLES,
	};
	return folded_write(state->view->capture, &state->view->model.samples, &folded, state->out,
			    err);
}

static int write_pprof(const struct report_state *state, struct error *err)
{
	return pprof_write(state->view->capture, &state->view->model.samples, state->profile,
			   state->out, err);
}

static int write_jfr(const struct report_state *state, struct error *err)
{
	return jfr_export(state->view->capture, &state->view->model.samples,
			  (enum profile_kind)state->options->profile, state->out, err);
}

static int write_threads(const struct report_state *state, struct error *err)
{
	const struct view *view = state->view;
	uint32_t written = 0;
	bool selected[DUMPS_MAX_ROWS] = {0};
	for (uint32_t i = 0; i < model_dump_count(&view->model); i++) {
		selected[i] = view_has_dump(view, model_dump(&view->model, i));
		written += selected[i];
	}
	if (threaddump_print_all(view->capture, selected, state->out, err) < 0)
		return -1;
	if (written)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED, "jdiag report FILE shows what it contains",
			 "the capture has no thread dump%s",
			 view_is_narrowed(view) ? " in that time range" : "");
}

static const struct {
	int (*write)(const struct report_state *state, struct error *err);
	bool needs_verdict;
	bool needs_profile;
	const char *binary; /* the format's name, if it is binary */
} writers[] = {
	[FORMAT_TEXT] = {.write = write_text, .needs_verdict = true},
	[FORMAT_SUMMARY] = {.write = write_text, .needs_verdict = true},
	[FORMAT_JSON] = {.write = write_json, .needs_verdict = true},
	[FORMAT_HTML] = {.write = write_html, .needs_verdict = true},
	[FORMAT_FOLDED] = {.write = write_folded, .needs_profile = true},
	[FORMAT_PPROF] = {.write = write_pprof, .needs_profile = true, .binary = "pprof"},
	[FORMAT_JFR] = {.write = write_jfr, .needs_profile = true, .binary = "JFR"},
	[FORMAT_THREADS] = {.write = write_threads},
};

static int prepare_output(const struct options *options, struct console *console,
			  struct result_output *result, struct error *err)
{
	if (options->format == FORMAT_THREADS && options->thread)
		return error_set(err, ERROR_USAGE, "leave out --thread",
				 "--format threads prints whole thread dumps");
	if (result_output_prepare(result, "-o", options->output, console, err) < 0)
		return -1;
	if (options->format == FORMAT_TEXT && options->output &&
	    text_ends_with(options->output, ".html"))
		diagnostics_warn(&console->diag, "for an HTML report, add --format html",
				 "this writes plain text");
	if (options->format == FORMAT_HTML)
		return result_output_check_html(result, err);
	const char *binary = writers[options->format].binary;
	return result_output_is_stdout(result) && binary ? console_refuse_binary(binary, err) : 0;
}

/* Chooses the profile that was asked for, or else the first that the capture has. */
static int choose_profile(const struct model *model, enum profile_kind asked,
			  enum profile_kind *chosen, struct error *err)
{
	AUTO_BUFFER struct buffer taken = {0};
	for (*chosen = 0; *chosen < PROFILE_COUNT; (*chosen)++) {
		if (!model->profiles[*chosen].taken)
			continue;
		if (asked == *chosen || asked == PROFILE_COUNT)
			return 0;
		buffer_printf(&taken, "%s%s", taken.length ? ", " : "", profile_name(*chosen));
	}
	if (!taken.length && (asked == PROFILE_COUNT || model_dump_count(model)))
		return error_set(err, ERROR_UNSUPPORTED,
				 "for its thread dumps, use --format threads",
				 "the capture has no profile");
	error_set(err, ERROR_UNSUPPORTED, NULL, "the capture has no %s profile",
		  profile_name(asked));
	return taken.length ? error_set_next(err, "it has: %s", buffer_text(&taken))
			    : error_set_next(err, "jdiag report FILE shows what it contains");
}

int report_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_RESULT_OUTPUT struct result_output result = {0};
	AUTO_ROLES struct roles roles = {0};
	AUTO_INPUT struct input input = {0};
	bool needs_verdict = writers[options->format].needs_verdict || options->fail_on;
	struct input_config config = invocation_input_config(invocation);
	config.roles = needs_verdict ? &roles : NULL;
	if (prepare_output(options, console, &result, err) < 0 ||
	    knowledge_load(&options->knowledge, &roles, err) < 0 ||
	    input_load(&config, &input, err) < 0)
		return -1;

	const struct capture *capture = input.capture;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	struct report_state state = {options, &analysed.view, &analysed.verdict,
				     .expires_unix_ns = input.expires_unix_ns, .out = result.sink};
	enum profile_kind profile = (enum profile_kind)options->profile;
	if ((writers[options->format].needs_profile || profile != PROFILE_COUNT) &&
	    choose_profile(capture_model(capture), profile, &state.profile, err) < 0)
		return -1;

	/* The verdict uses all profiles, even if only one is shown. */
	const struct view_filter filter = {PROFILE_COUNT, options->thread, options->from_ns,
					   options->to_ns};
	if (needs_verdict ? input_analyse(&analysed, &input, &filter, &roles, err) < 0
			  : view_init(&analysed.view, capture, &filter, err) < 0)
		return -1;
	warn_of_empty_view(&analysed.view, console);
	/* Only the text report says itself that a part of an imported file could not be read. */
	if (writers[options->format].write != write_text &&
	    capture_model(capture)->level == LEVEL_FILE)
		outcomes_report(capture_model(capture), OUTCOME_PARTIAL, &console->diag);
	if (result_output_begin(&result, err) < 0 ||
	    writers[options->format].write(&state, err) < 0 ||
	    result_output_commit(&result, err) < 0)
		return console->reader_gone ? analysis_exit_status(&analysed, options, STATUS_DONE)
					    : -1;
	return analysis_exit_status(&analysed, options, STATUS_DONE);
}
