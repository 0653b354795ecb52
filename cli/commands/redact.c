/* jdiag redact: files that were made elsewhere, written again without what may be secret. */
#include "cli/capture.h"
#include "cli/redact_binary.h"
#include "core/format.h"
#include "formats/threaddump/threaddump.h"
#include "input/load.h"
#include "report/text/text.h"
#include "retention/reseal.h"
#include "retention/seal.h"

static int write_dumps(const struct capture *capture, struct result_output *result,
		       struct error *err)
{
	if (result_output_begin(result, err) < 0)
		return -1;
	for (uint32_t i = 0; i < model_dump_count(capture_model(capture)); i++)
		if (threaddump_print(capture, i, result->sink, err) < 0)
			return -1;
	return result_output_commit(result, err);
}

static void tell_what_was_done(const struct capture *capture, uint64_t other_lines,
			       struct console *console)
{
	const struct model *model = capture_model(capture);
	uint64_t threads = 0, withheld = 0;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		threads += model_dump(model, i)->thread_count;
		withheld += model_dump(model, i)->withheld_lines;
	}
	AUTO_BUFFER struct buffer lines = {0};
	buffer_printf(&lines, "Read %s with %s.\n",
		      format_plural(model_dump_count(model), "thread dump").text,
		      format_plural(threads, "thread").text);
	report_append_redaction(capture_redaction(capture), &lines);
	if (other_lines)
		buffer_printf(&lines, "Left out %s of other text.\n",
			      format_plural(other_lines, "line").text);
	if (withheld)
		buffer_printf(&lines, "Withheld %s within a dump that did not parse.\n",
			      format_plural(withheld, "line").text);
	console_print_stderr(console, &lines);
}

static void tell_outcomes(const struct model *model, struct console *console)
{
	const struct outcome *outcome;
	for (uint32_t i = 0; (outcome = table_row(&model->outcomes, i)); i++) {
		const char *message = model_text(model, outcome->message);
		if (outcome->status == OUTCOME_OK)
			diagnostics_notice(&console->diag, "jdiag: %s", message);
		else
			diagnostics_warn(&console->diag, model_text(model, outcome->next), "%s",
					 message);
	}
}

int redact_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_INPUT_FILE struct input_file sole = {0};
	if (options->operands.count == 1 && input_read_first(&options->operands, &sole, err) < 0)
		return -1;
	if (sole.is_read && sole.type.format == FILE_ARTIFACT)
		return resealing_run(invocation, &sole, err);
	if (sole.type.format == FILE_ENCRYPTED_HEAP_DUMP)
		return error_set(err, ERROR_UNSUPPORTED,
				 "extract it, and give the heap.hprof to jdiag redact",
				 "a sealed heap dump cannot be resealed");
	if (seal_is_asked_for(options) || options->labels.count)
		return error_set(err, ERROR_USAGE, "to encrypt the result, pipe it through age",
				 "-r, -R, --retain, --label, --armor and --plaintext are only for "
				 "resealing an artifact");

	AUTO_RESULT_OUTPUT struct result_output result = {0};
	if (result_output_prepare(&result, "-o", options->output, console, err) < 0)
		return -1;
	if (sole.type.format == FILE_JFR || sole.type.format == FILE_HEAP_DUMP)
		return rewriting_run(invocation, &sole, &result, err);

	AUTO_CAPTURE struct capture *capture = NULL;
	uint64_t other_lines;
	if (input_load_dumps(invocation, &sole, &capture, &other_lines, err) < 0 ||
	    write_dumps(capture, &result, err) < 0)
		return -1;
	tell_what_was_done(capture, other_lines, console);
	tell_outcomes(capture_model(capture), console);
	return capture_exit_status(capture);
}
