#include "cli/redact_binary.h"

#include "artifact/heap_file.h"
#include "core/format.h"
#include "core/text.h"
#include "redact/recording.h"
#include "report/text/text.h"

struct redact_state {
	struct source *in;
	struct gate gate;
	bool is_gzipped;
	struct sink *out;
	struct buffer summary;
	struct console *console;
};

static int redact_recording(struct redact_state *state, struct error *err)
{
	struct jfr_stats stats = {0};
	if (recording_redact(state->in, &state->gate, state->is_gzipped, state->out, &stats, err) <
	    0)
		return -1;
	buffer_printf(&state->summary, "Kept %s in %s, and left out %s.\n",
		      format_plural(stats.kept_events, "event").text,
		      format_plural(stats.chunks, "chunk").text,
		      format_count(stats.dropped_events).text);
	report_append_redaction(&stats.redaction, &state->summary);
	struct error loss;
	if (!jfr_stats_explain_loss(&stats, &loss))
		return STATUS_DONE;
	diagnostics_warn(&state->console->diag, loss.next, "%s", loss.message);
	return STATUS_PARTIAL;
}

int redact_append_heap_summary(const struct hprof_stats *stats, struct buffer *out,
			       struct console *console)
{
	buffer_printf(out, "Scrubbed %s (%s). Kept %s, and left out %s.\n",
		      format_plural(stats->objects, "object").text,
		      format_bytes((double)stats->bytes).text,
		      format_plural(stats->names, "name").text,
		      format_plural(stats->dropped_symbols, "other symbol").text);
	if (!stats->objects_without_class)
		return STATUS_DONE;
	diagnostics_warn(&console->diag, NULL,
			 "%s did not match a known class, so their references were removed too",
			 format_plural(stats->objects_without_class, "object").text);
	return STATUS_PARTIAL;
}

static int scrub_heap(struct redact_state *state, const struct output *output, struct error *err)
{
	AUTO_HEAP_FILE struct heap_file file = {0};
	const struct spool_location site = heap_file_location(
		output->kind == OUTPUT_NONE ? -1 : output->directory_fd, INT64_MAX, INT64_MAX);
	if (heap_file_init(&file, &site, err) < 0 ||
	    heap_file_read(&file, state->in, &site, err) < 0 ||
	    heap_file_finish(&file, &state->gate.redact_hook, NULL, err) < 0 ||
	    heap_file_write(&file, state->is_gzipped, state->out, err) < 0)
		return -1;
	return redact_append_heap_summary(&file.scrubber.stats, &state->summary, state->console);
}

static void redact_state_deinit(struct redact_state *state)
{
	gate_deinit(&state->gate);
	buffer_deinit(&state->summary);
}

int redact_binary_file(struct invocation *invocation, struct input_file *file,
		       struct result_output *result, struct error *err)
{
	const struct options *options = invocation->options;
	__attribute__((cleanup(redact_state_deinit))) struct redact_state state = {
		.in = file->stream,
		.is_gzipped = options->output && text_ends_with(options->output, ".gz"),
		.out = result->sink,
		.console = invocation->console,
	};
	gate_init(&state.gate, &invocation->policy);
	if ((result_output_is_stdout(result) && console_refuse_binary(file->type.name, err) < 0) ||
	    result_output_begin(result, err) < 0)
		return -1;
	int status = file->type.format == FILE_JFR ? redact_recording(&state, err)
						   : scrub_heap(&state, &result->output, err);
	if (status < 0)
		return error_prefix(err, "%s", input_name(options->operands.words[0]));
	if (result_output_commit(result, err) < 0)
		return -1;
	console_print_stderr(invocation->console, &state.summary);
	return status;
}
