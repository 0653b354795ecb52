/* jdiag heapdump: takes a class histogram, or a heap dump without the contents of objects. */
#include <poll.h>

#include "cli/capture.h"
#include "cli/confirm.h"
#include "cli/redact_binary.h"
#include "cli/request.h"
#include "cli/save.h"
#include "cli/select_jvm.h"
#include "cli/signals.h"
#include "collectors/kubernetes.h"
#include "core/format.h"
#include "core/json.h"
#include "core/text.h"
#include "report/json.h"
#include "report/outcomes.h"
#include "report/text/histogram.h"

#define ROWS_ON_A_TERMINAL 20

struct heapdump_state {
	const struct options *options;
	struct console *console;
	struct invocation *invocation;
	struct seal seal; /* zeroed if nothing is to be written */
	struct heap_request request;
	struct heap_estimate estimate;
	struct spool_location spool_location;
	struct heap_session *session;
	struct raw_capture raw;
	struct capture *capture;
	struct histogram histogram;
	struct buffer text; /* the result that is printed */
};

static void heapdump_state_deinit(struct heapdump_state *state)
{
	heap_session_cleanup(&state->session);
	table_deinit(&state->histogram.rows);
	buffer_deinit(&state->text);
	capture_destroy(state->capture);
	raw_capture_deinit(&state->raw);
	seal_deinit(&state->seal);
}

static int check_options(const struct options *options, struct error *err)
{
	if (options->live && options->all)
		return error_set(err, ERROR_USAGE, "give one of them",
				 "--live and --all contradict each other");
	if (options->histogram && (options->scratch || options->max_pause_ns))
		return error_set(err, ERROR_USAGE, "leave them out",
				 "--scratch and --max-pause do not apply to a histogram");
	if (options->armor && !options->histogram)
		return error_set(err, ERROR_USAGE, "leave it out",
				 "a heap dump is too large for --armor");
	if (options->scratch && options->max_pause_ns)
		return error_set(err, ERROR_USAGE, "leave out one of them",
				 "--max-pause cannot stop a JVM that writes to --scratch");
	if (!options->histogram && text_is_blank(options->reason))
		return error_set(err, ERROR_USAGE,
				 "add --reason TEXT; or start with --histogram, which pauses the "
				 "JVM for much less time",
				 "a heap dump needs a reason");
	return 0;
}

static int confirm_and_catch_signals(struct heapdump_state *state, struct error *err)
{
	if (confirm_pause(&state->request, &state->estimate,
			  state->invocation->policy.pause_budget_ns, state->options->yes,
			  state->console, err) < 0)
		return -1;
	return signals_catch(&state->request.stop_fd, err);
}

static int print_result(struct heapdump_state *state, struct json_heap heap, int status,
			struct error *err)
{
	const struct seal *seal = &state->seal;
	if (seal_uses_stdout(seal)) {
		console_print_stderr(state->console, &state->text);
		return status;
	}
	const struct json_artifact artifact = save_json_artifact(seal);
	heap.artifact = seal_is_prepared(seal) ? &artifact : NULL;
	if (state->options->format == FORMAT_JSON) {
		buffer_truncate(&state->text, 0);
		if (report_append_heap_json(state->capture, &heap, &state->text, err) < 0)
			return -1;
	}
	if (!seal_is_prepared(seal))
		return console_print(state->console, &state->text, err) < 0 ? -1 : status;
	status = save_print_result(status, state->console, &state->text);
	if (state->text.length) { /* it was not printed, and the user needs the file's name */
		buffer_truncate(&state->text, 0);
		seal_append_wrote(seal, &state->text);
		console_print_stderr(state->console, &state->text);
	}
	return status;
}

static int save_histogram(struct heapdump_state *state, const struct histogram *histogram,
			  struct error *err)
{
	AUTO_BUFFER struct buffer all_rows = {0};
	histogram_append_text(state->capture, histogram, UINT32_MAX, &all_rows);
	const struct tar_member member = {HISTOGRAM_MEMBER, all_rows.data, all_rows.length};
	if (buffer_check(&all_rows, err) < 0 ||
	    seal_write(&state->seal, state->capture, &member, 1, err) < 0)
		return -1;
	buffer_append_byte(&state->text, '\n');
	seal_append_wrote(&state->seal, &state->text);
	return 0;
}

static int print_histogram(struct heapdump_state *state, struct error *err)
{
	const struct histogram *histogram = &state->histogram;
	if (gate_redact_once(&state->raw, &state->invocation->policy, &state->capture, err) < 0)
		return -1;
	bool is_shortened = isatty(STDOUT_FILENO) || seal_uses_stdout(&state->seal);
	histogram_append_text(state->capture, histogram,
			      is_shortened ? ROWS_ON_A_TERMINAL : UINT32_MAX, &state->text);
	signals_release();
	outcomes_report(capture_model(state->capture), OUTCOME_PARTIAL, &state->console->diag);
	if (seal_is_prepared(&state->seal) && save_histogram(state, histogram, err) < 0)
		return -1;
	return print_result(state,
			    (struct json_heap){histogram, histogram_total(histogram).instances,
					       histogram->is_live, histogram->took_ns, NULL},
			    capture_exit_status(state->capture), err);
}

static int ask_for_histogram(struct heapdump_state *state, struct error *err)
{
	if (confirm_and_catch_signals(state, err) < 0 ||
	    heap_take_histogram(state->session, &state->histogram, err) < 0)
		return -1;
	return print_histogram(state, err);
}

/* Leaves the histogram empty if the JVM's memory cannot be read, so that the JVM is asked. */
static int read_histogram(struct heapdump_state *state, struct error *err)
{
	const struct policy *policy = &state->invocation->policy;
	struct collect_request request = request_from_options(state->options, policy, NULL);
	request.mode = CAPTURE_MEMORY;
	request.pid = state->request.pid;
	request.duration_ns = 1;
	request.dumps = 0;
	request.heap_walk = HEAP_WALK_ONCE;
	request.histogram = &state->histogram;
	if (capture_run(state->invocation, &state->seal, &request, &state->raw, err) < 0)
		return -1;
	if (state->histogram.is_from_walk)
		return 0;
	struct pollfd stop = {.fd = request.stop_fd, .events = POLLIN};
	if (poll(&stop, 1, 0) > 0)
		return error_set(err, ERROR_INTERRUPTED, NULL,
				 "interrupted before the heap was read");
	signals_release();
	outcomes_report(&state->raw.model, OUTCOME_FAILED, &state->console->diag);
	raw_capture_deinit(&state->raw);
	raw_capture_init(&state->raw);
	diagnostics_notice(
		&state->console->diag,
		"jdiag: the heap cannot be read from outside, so the JVM has to count its objects");
	policy_check_level(policy, LEVEL_ATTACH, "heapdump", err);
	return err->code ? -1 : 0;
}

static int scrub(struct heapdump_state *state, struct heap_file *file, int64_t *took_ns,
		 struct error *err)
{
	bool is_split = state->estimate.is_split;
	AUTO_SPOOL struct spool *header_stream = NULL;
	if ((is_split && spool_create(&state->spool_location, &header_stream, err) < 0) ||
	    confirm_and_catch_signals(state, err) < 0)
		return -1;
	struct source *dump =
		heap_begin_dump(state->session, is_split ? &header_stream->sink : NULL, err);
	if (!dump ||
	    (is_split ? hprof_scrub_segments : hprof_scrub)(&file->scrubber, dump, err) < 0)
		return -1;
	*took_ns = heap_took_ns(state->session);
	heap_session_cleanup(&state->session);
	signals_release();
	if (!is_split)
		return 0;
	dump = spool_rewind(header_stream, err);
	return dump ? hprof_scrub(&file->scrubber, dump, err) : -1;
}

/* A heap dump has no manifest, so the reason, incident and labels go into its gzip header. */
static int append_metadata(const struct seal *seal, struct buffer *out, struct error *err)
{
	struct json_state json = {0};
	json_auto_t *metadata = json_object();
	json_put_text(&json, metadata, "reason", seal->reason);
	json_put_text(&json, metadata, "incident", seal->incident);
	json_t *labels = json_put(&json, metadata, "labels", json_array());
	for (size_t i = 0; i < seal->config.labels.count; i++)
		json_put_text(&json, labels, NULL, seal->labels[i]);
	json_append(out, metadata, 0);
	return json.no_memory ? error_no_memory(err) : buffer_check(out, err);
}

static void append_summary(struct heapdump_state *state, int64_t took_ns)
{
	struct buffer *out = &state->text;
	buffer_printf(out, "The JVM was paused for %s.\n", format_time((double)took_ns).text);
	seal_append_wrote(&state->seal, out);
	buffer_printf(out, "SHA-256 %s\n", state->seal.sha256);
	if (!seal_file(&state->seal) || state->options->plaintext)
		return;
	save_append_command(&state->seal, "Open it: jdiag extract", out);
	buffer_append_text(out, " -o heap\n");
}

static int take_dump(struct heapdump_state *state, struct error *err)
{
	AUTO_HEAP_FILE struct heap_file file = {0};
	AUTO_GATE struct gate gate;
	gate_init(&gate, &state->invocation->policy);
	AUTO_BUFFER struct buffer metadata = {0};
	int64_t took_ns = 0;
	state->spool_location =
		heap_file_location(state->seal.output.directory_fd, state->estimate.headroom_bytes,
				   state->estimate.storage_bytes);
	if (heap_file_init(&file, &state->spool_location, err) < 0 ||
	    append_metadata(&state->seal, &metadata, err) < 0 ||
	    scrub(state, &file, &took_ns, err) < 0 ||
	    heap_file_finish(&file, &gate.redact_hook, buffer_text(&metadata), err) < 0 ||
	    gate_redact(&gate, &state->raw, &state->capture, err) < 0 ||
	    seal_write_heap(&state->seal, state->capture, &file, err) < 0)
		return -1;
	int status = redact_append_heap_summary(&file.scrubber.stats, &state->text, state->console);
	append_summary(state, took_ns);
	return print_result(state,
			    (struct json_heap){NULL, file.scrubber.stats.objects,
					       state->estimate.collects, took_ns, NULL},
			    status, err);
}

int heapdump_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	__attribute__((cleanup(heapdump_state_deinit))) struct heapdump_state state = {
		.options = options,
		.console = console,
		.invocation = invocation,
		.request = {.is_histogram = options->histogram,
			    .collects = options->histogram ? options->live : !options->all,
			    .must_collect = options->live,
			    .scratch = options->scratch,
			    .max_pause_ns = options->max_pause_ns,
			    .stop_fd = -1},
	};
	raw_capture_init(&state.raw);
	bool writes = options->output || !options->histogram;
	if (!writes && save_has_options(options))
		diagnostics_warn(&console->diag, "add -o FILE to write an artifact",
				 "without -o, a histogram is only printed, and is not encrypted");
	enum save_content content = options->histogram ? SAVE_CAPTURE : SAVE_HEAP_DUMP;
	const char *what = options->scratch ? "heap scratch" : "heap";
	if (check_options(options, err) < 0 ||
	    kubernetes_read_limits(&state.request.pod, err) < 0 ||
	    select_jvm(options, &invocation->policy, console, &state.request.pid, err) < 0 ||
	    (writes && save_prepare(&state.seal, invocation, content, err) < 0))
		return -1;
	if (request_reads_histogram(options, &invocation->policy)
		    ? read_histogram(&state, err) < 0
		    : seal_record_begin(&state.seal, &invocation->audit, state.request.pid,
					options->histogram ? "histogram" : what, err) < 0)
		return -1;
	if (state.histogram.is_from_walk)
		return print_histogram(&state, err);
	if (heap_session_open(&state.request, &state.raw, &state.session, &state.estimate, err) < 0)
		return -1;
	kubernetes_record_facts(&state.raw.model);
	return options->histogram ? ask_for_histogram(&state, err) : take_dump(&state, err);
}
