/* jdiag redact: writes a redacted copy of thread dumps, a recording, a heap dump or an artifact. */
#include "analysis/knowledge_file.h"
#include "cli/capture.h"
#include "cli/redact_binary.h"
#include "cli/save.h"
#include "core/format.h"
#include "formats/threaddump/threaddump.h"
#include "input/import.h"
#include "input/load.h"
#include "report/outcomes.h"
#include "report/text/text.h"
#include "retention/reseal.h"

static int write_dumps(const struct capture *capture, struct result_output *result,
		       struct error *err)
{
	if (result_output_begin(result, err) < 0)
		return -1;
	if (threaddump_print_all(capture, NULL, result->sink, err) < 0)
		return -1;
	return result_output_commit(result, err);
}

static void print_summary(const struct capture *capture, uint64_t other_lines,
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
		buffer_printf(&lines,
			      "Left out %s inside a thread dump that could not be parsed.\n",
			      format_plural(withheld, "line").text);
	console_print_stderr(console, &lines);
}

static int copy_artifact(struct invocation *invocation, const struct input_config *input,
			 struct error *err)
{
	const char *path = input->paths.words[0];
	AUTO_ARTIFACT struct artifact original = {0};
	AUTO_SEAL struct seal seal = {0};
	AUTO_ROLES struct roles roles = {0};
	if (access_open(&input->access, path, input->first_file, &original, err) < 0 ||
	    knowledge_load(&invocation->options->knowledge, &roles, err) < 0 ||
	    save_prepare(&seal, invocation, SAVE_CAPTURE, err) < 0 ||
	    access_record(&input->access, "to reseal", err) < 0)
		return -1;

	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_BUFFER struct buffer recording = {0}, summary = {0};
	if (reseal_load(&original, &invocation->policy, &capture, &recording, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	reseal_set_label(&seal, &original.label, capture);
	AUTO_ATTACHMENTS struct attachments attachments = {0};
	if (save_capture(&seal, invocation, capture, &recording, &roles, &attachments, err) < 0)
		return -1;
	save_append_summary(&seal, capture, &summary);
	console_print_stderr(invocation->console, &summary);
	return attachments.has_verdict ? STATUS_DONE : STATUS_PARTIAL;
}

int redact_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	struct input_config input = invocation_input_config(invocation);
	AUTO_INPUT_FILE struct input_file only_file = {0};
	if (input.paths.count == 1 && input_read_first(&input, &only_file, err) < 0)
		return -1;
	if (only_file.stream && only_file.type.format == FILE_ARTIFACT)
		return copy_artifact(invocation, &input, err);
	if (only_file.type.format == FILE_ENCRYPTED_HEAP_DUMP)
		return error_set(err, ERROR_UNSUPPORTED,
				 "extract it, and give the heap.hprof to jdiag redact",
				 "an encrypted heap dump cannot be copied");
	if (save_has_options(options) || options->labels.count)
		return error_set(err, ERROR_USAGE, "to encrypt the result, pipe it through age",
				 "-r, -R, --retain, --label, --armor and --plaintext are only for "
				 "copying an artifact");

	AUTO_RESULT_OUTPUT struct result_output result = {0};
	if (result_output_prepare(&result, "-o", options->output, console, err) < 0)
		return -1;
	if (only_file.type.format == FILE_JFR || only_file.type.format == FILE_HEAP_DUMP)
		return redact_binary_file(invocation, &only_file, &result, err);

	AUTO_CAPTURE struct capture *capture = NULL;
	uint64_t other_lines;
	if (input_import(&input, IMPORT_ONLY_DUMPS, &capture, &other_lines, err) < 0 ||
	    write_dumps(capture, &result, err) < 0)
		return -1;
	print_summary(capture, other_lines, console);
	outcomes_report(capture_model(capture), OUTCOME_OK, &console->diag);
	return capture_exit_status(capture);
}
