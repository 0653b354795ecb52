#include "cli/capturing.h"

#include <string.h>
#include <sys/param.h>

#include "cli/stop.h"
#include "core/clock.h"
#include "core/figures.h"
#include "core/text.h"
#include "formats/gzip.h"
#include "formats/jfr/jfr.h"
#include "report/page.h"
#include "report/text.h"

#define BAR "===================="
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%="

static void show_progress(void *console, const struct collect_progress *progress)
{
	if (progress->duration_ns <= 0) {
		console_progress(console, "Took %s",
				 figure_of(progress->dumps, "thread dump").text);
		return;
	}
	int64_t width = (int64_t)strlen(BAR);
	int64_t elapsed_ns = MIN(progress->elapsed_ns, progress->duration_ns);
	console_progress(console, "[%-*.*s] %.0f of %.0f s, %s, %s; Ctrl-C ends early", (int)width,
			 (int)(width * elapsed_ns / progress->duration_ns), BAR,
			 (double)elapsed_ns / NS_PER_SECOND,
			 (double)progress->duration_ns / NS_PER_SECOND,
			 figure_of(progress->samples, "sample").text,
			 figure_of(progress->dumps, "dump").text);
}

static void show_notice(void *console, const char *message)
{
	console_notice(console, "jdiag: %s", message);
}

int capturing_announce(struct call *call, struct seal *seal, int pid, const char *what,
		       struct error *err)
{
	seal->pid = pid;
	const struct deed deed = {seal->call ? "begin" : "capture", what, .pid = pid};
	return trail_add(&call->trail, &deed, err);
}

static void describe(const struct collect_request *request, const struct options *options,
		     struct buffer *out)
{
	for (enum profile_kind kind = 0; kind < PROFILE_SIGNAL_COUNT; kind++)
		if (request->signals[kind].duration_ns)
			buffer_printf(out, "%s ", evidence_name(kind));
	buffer_printf(out, "%sdumps=%u", request->jfr_ns ? "jfr " : "", request->dumps);
	char time[CLOCK_TEXT_BYTES];
	if (request->duration_ns)
		buffer_printf(out, " %s", clock_format_duration(request->duration_ns, time));
	bool prints_raw = request->dumps_only && !options->redact &&
			  !(options->output && output_is_stdout(options->output));
	buffer_append_text(out, prints_raw || options->no_redact ? " unredacted" : "");
	buffer_append_text(out, options->html ? " html" : "");
}

int capturing_collect(struct call *call, struct seal *seal, struct collect_request *request,
		      struct raw_capture *raw, struct error *err)
{
	request->progress = show_progress;
	request->notice = show_notice;
	request->context = call->console;
	AUTO_BUFFER struct buffer what = {0};
	describe(request, call->options, &what);
	if (capturing_announce(call, seal, request->pid, buffer_text(&what), err) < 0 ||
	    stop_catch_signals(&request->stop_fd, err) < 0)
		return -1;
	int result = collect_run(request, raw, err);
	console_end_progress(call->console);
	return result;
}

int capturing_redact_recording(struct source *recording, struct gate *gate, struct buffer *out,
			       struct error *err)
{
	struct buffer_sink sink = sink_to_buffer(out);
	AUTO_GZIP_SINK struct gzip_sink gzip = {0};
	if (gzip_sink_init(&gzip, &sink.sink, err) < 0 ||
	    jfr_rewrite(recording, &gate->passage, &gzip.sink, &(struct jfr_tally){0}, err) < 0)
		return -1;
	return gzip_sink_finish(&gzip, err);
}

int capturing_seal(struct seal *seal, const struct verdict *verdict, const struct buffer *recording,
		   struct buffer *page, struct error *err)
{
	const struct capture *capture = verdict->study.view->capture;
	const struct page_style style = {.expires_unix_ns =
						 seal_label(seal, capture).expires_unix_ns,
					 .profile = PROFILE_COUNT};

	/* The evidence matters more than the words about it. */
	AUTO_BUFFER struct buffer summary = {0};
	struct member members[3];
	size_t count = 0;
	if (report_append_text(verdict, &TEXT_VERDICT, &summary, err) == 0)
		members[count++] = (struct member){"summary.txt", summary.data, summary.length};
	if (report_append_page(verdict, &style, page, err) == 0)
		members[count++] = (struct member){"report.html", page->data, page->length};
	else
		buffer_truncate(page, 0);
	if (recording && recording->length)
		members[count++] =
			(struct member){RECORDING_MEMBER, recording->data, recording->length};
	int result = seal_write(seal, capture, members, count, err);
	stop_release_signals();
	return result;
}

void capturing_append_quoted(struct buffer *out, const char *file)
{
	AUTO_BUFFER struct buffer printable = {0};
	text_append_printable(&printable, file);
	const char *quote = file[strspn(file, SHELL_SAFE)] ? "'" : "";
	buffer_printf(out, "%s%s", *file == '-' ? "./" : "", quote);
	for (const char *at = buffer_text(&printable); *at; at++) {
		if (*at == '\'')
			buffer_append_text(out, "'\\'");
		buffer_append_byte(out, (uint8_t)*at);
	}
	buffer_append_text(out, quote);
}

void capturing_append_identities(const struct options *options, struct buffer *out)
{
	for (size_t i = 0; i < options->identities.count; i++) {
		buffer_append_text(out, " -i ");
		capturing_append_quoted(out, options->identities.words[i]);
	}
}

void capturing_append_summary(const struct seal *seal, const struct capture *capture,
			      struct buffer *out)
{
	seal_append_wrote(seal, out);
	report_append_redaction(capture_redaction(capture), out);
	buffer_printf(out, "SHA-256 %s\n", seal->sha256);
}

void capturing_append_receipt(const struct seal *seal, const struct capture *capture,
			      struct buffer *out)
{
	capturing_append_summary(seal, capture, out);
	if (!seal_file(seal))
		return;
	buffer_append_text(out, "View it: jdiag report ");
	capturing_append_quoted(out, seal_file(seal));
	capturing_append_identities(seal->options, out);
	buffer_append_text(out, capture_model(capture)->samples.count
					? " --format html -o report.html\n"
					: "\n");
}

int capturing_conclude(const struct capture *capture, struct console *console,
		       struct buffer *result)
{
	struct error err;
	if (console_print(console, result, &err) == 0 || console->reader_gone)
		return capturing_status(capture);
	console_warning(console, "the artifact is whole, and jdiag report can read it", "%s",
			err.message);
	return STATUS_PARTIAL;
}

int capturing_fail(const struct seal *seal, struct buffer *result, struct console *console,
		   const struct error *cause)
{
	if (cause->code == ERROR_REFUSED)
		return -1;
	if (seal_uses_stdout(seal))
		console_aside(console, result);
	else
		console_print(console, result, &(struct error){0});
	console->reader_gone = false; /* the cause is to be told even so */
	return -1;
}

int capturing_status(const struct capture *capture)
{
	return model_is_complete(capture_model(capture)) ? STATUS_DONE : STATUS_PARTIAL;
}
