#include "cli/capture.h"

#include <string.h>
#include <sys/param.h>

#include "cli/signals.h"
#include "collectors/kubernetes.h"
#include "core/clock.h"
#include "core/format.h"
#include "core/isolation.h"
#include "core/text.h"
#include "formats/gzip.h"
#include "formats/jfr/jfr.h"
#include "report/page/page.h"
#include "report/text/text.h"

#define BAR "===================="
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%="

/* What the collectors' calls back need. */
struct audience {
	struct invocation *invocation;
	struct seal *seal;
};

static void show_progress(void *context, const struct collect_progress *progress)
{
	struct console *console = ((const struct audience *)context)->invocation->console;
	if (progress->duration_ns <= 0) {
		console_progress(console, "Took %s",
				 format_plural(progress->dumps, "thread dump").text);
		return;
	}
	int64_t width = (int64_t)strlen(BAR);
	int64_t elapsed_ns = MIN(progress->elapsed_ns, progress->duration_ns);
	console_progress(console, "[%-*.*s] %.0f of %.0f s, %s, %s; Ctrl-C ends early", (int)width,
			 (int)(width * elapsed_ns / progress->duration_ns), BAR,
			 (double)elapsed_ns / NS_PER_SECOND,
			 (double)progress->duration_ns / NS_PER_SECOND,
			 format_plural(progress->samples, "sample").text,
			 format_plural(progress->dumps, "dump").text);
}

static void show_notice(void *context, const char *message)
{
	diagnostics_notice(&((const struct audience *)context)->invocation->console->diag,
			   "jdiag: %s", message);
}

static void write_checkpoint(void *context, struct raw_capture *raw, uint32_t number)
{
	const struct audience *audience = context;
	kubernetes_record_facts(&raw->model);
	AUTO_CAPTURE struct capture *capture = NULL;
	struct error err;
	if (gate_redact_once(raw, &audience->invocation->policy, &capture, &err) < 0 ||
	    seal_write_checkpoint(audience->seal, capture, number, &err) < 0)
		diagnostics_warn(&audience->invocation->console->diag, NULL, "no checkpoint: %s",
				 err.message);
}

int capturing_announce(struct invocation *invocation, struct seal *seal, int pid, const char *what,
		       struct error *err)
{
	seal->pid = pid;
	const struct audit_event event = {
		seal->invocation && !seal->is_declined ? "begin" : "capture", what, .pid = pid};
	return audit_log_add(&invocation->audit, &event, err);
}

static void describe(const struct collect_request *request, const struct options *options,
		     struct buffer *out)
{
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (request->profiles[kind].duration_ns)
			buffer_printf(out, "%s ", evidence_name(kind));
	buffer_printf(out, "%sdumps=%u", request->jfr_ns ? "jfr " : "", request->dumps);
	char time[CLOCK_TEXT_BYTES];
	if (request->duration_ns)
		buffer_printf(out, " %s", clock_format_duration(request->duration_ns, time));
	buffer_append_text(out, options->no_redact ? " unredacted" : "");
	buffer_append_text(out, options->html ? " html" : "");
}

int capturing_collect(struct invocation *invocation, struct seal *seal,
		      struct collect_request *request, struct raw_capture *raw, struct error *err)
{
	request->shares_memory = kubernetes_is_pod();
	request->progress = show_progress;
	request->notice = show_notice;
	request->checkpoint = invocation->options->checkpoints ? write_checkpoint : NULL;
	request->checkpoint_every_ns = invocation->options->checkpoint_every_ns;
	struct audience audience = {invocation, seal};
	AUTO_BUFFER struct buffer what = {0};
	describe(request, invocation->options, &what);
	if (capturing_announce(invocation, seal, request->pid, buffer_text(&what), err) < 0 ||
	    signals_catch(&request->stop_fd, err) < 0)
		return -1;
	request->context = &audience;
	int result = collect_run(request, raw, err);
	request->context = NULL;
	kubernetes_record_facts(&raw->model);
	console_end_progress(invocation->console);
	return result;
}

int capturing_redact_recording(struct source *recording, struct gate *gate, struct buffer *out,
			       struct error *err)
{
	struct buffer_sink sink = sink_to_buffer(out);
	AUTO_GZIP_SINK struct gzip_sink gzip = {0};
	if (gzip_sink_init(&gzip, &sink.sink, err) < 0 ||
	    jfr_rewrite(recording, &gate->redact_hook, &gzip.sink, &(struct jfr_stats){0}, err) < 0)
		return -1;
	return gzip_sink_finish(&gzip, err);
}

void analysis_members_deinit(struct analysis_members *analysis)
{
	buffer_deinit(&analysis->summary);
	buffer_deinit(&analysis->page);
}

struct analysis_job {
	const struct capture *capture;
	const struct analysis_members *members;
	int64_t expires_unix_ns;
};

/* Writes the summary, a NUL and the page. */
static int analyse(const void *context, struct sink *out, struct error *err)
{
	const struct analysis_job *job = context;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_BUFFER struct buffer text = {0};
	if (analysis_result_init(&analysed, job->capture, &VIEW_WHOLE, job->members->roles, err) <
		    0 ||
	    report_append_text(&analysed.verdict, &TEXT_VERDICT, &text, err) < 0)
		return -1;
	buffer_append_byte(&text, 0);
	const struct page_style style = {job->expires_unix_ns, .profile = PROFILE_COUNT};
	if (sink_drain(out, &text, err) < 0 ||
	    (job->members->wants_page &&
	     report_append_page(&analysed.verdict, &style, &text, err) < 0))
		return -1;
	return sink_drain(out, &text, err);
}

void capturing_warn_of_analysis(struct console *console, const char *what,
				const struct error *cause)
{
	diagnostics_warn(&console->diag,
			 "the capture is not affected; try jdiag report on its artifact",
			 "no %s: %s", what, cause->message);
}

static void make_members(struct seal *seal, const struct capture *capture,
			 struct analysis_members *analysis)
{
	const struct analysis_job job = {capture, analysis,
					 seal_label(seal, capture).expires_unix_ns};
	struct buffer *summary = &analysis->summary, *both = &analysis->page;
	struct error err;
	bool is_whole = isolation_run(analyse, &job, signals_demand_exit, both, &err) == 0;
	size_t length = strlen(buffer_text(both));
	if (length < both->length)
		buffer_append(summary, both->data, length);
	analysis->is_made = true;
	analysis->has_verdict = summary->length > 0;
	if (is_whole)
		buffer_consume(both, length + 1);
	else
		buffer_deinit(both);
	if (!is_whole || buffer_check(summary, &err) < 0)
		capturing_warn_of_analysis(seal->invocation->console,
					   analysis->has_verdict ? "page" : "verdict", &err);
}

int capturing_write(struct seal *seal, const struct capture *capture,
		    const struct buffer *recording, struct analysis_members *analysis,
		    struct error *err)
{
	if (!analysis->is_made)
		make_members(seal, capture, analysis);
	if (seal->is_declined)
		return 0;
	const struct buffer *summary = &analysis->summary, *page = &analysis->page;
	struct tar_member members[3];
	size_t count = 0;
	if (summary->length)
		members[count++] =
			(struct tar_member){"summary.txt", summary->data, summary->length};
	if (page->length)
		members[count++] = (struct tar_member){"report.html", page->data, page->length};
	if (recording && recording->length)
		members[count++] =
			(struct tar_member){RECORDING_MEMBER, recording->data, recording->length};
	return seal_write(seal, capture, members, count, err);
}

int capturing_seal(struct seal *seal, const struct capture *capture, const struct buffer *recording,
		   struct analysis_members *analysis, struct error *err)
{
	int result = capturing_write(seal, capture, recording, analysis, err);
	signals_release();
	return result;
}

/* So that it can be pasted into a shell. */
static void append_quoted(struct buffer *out, const char *file)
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

void capturing_append_command(const struct seal *seal, const char *lead, struct buffer *out)
{
	buffer_printf(out, "%s ", lead);
	append_quoted(out, seal_file(seal));
	const struct text_list *identities = &seal->options->identities;
	for (size_t i = 0; i < identities->count; i++) {
		buffer_append_text(out, " -i ");
		append_quoted(out, identities->words[i]);
	}
}

struct json_artifact capturing_json_artifact(const struct seal *seal)
{
	return (struct json_artifact){seal_file(seal), seal->size, seal->sha256,
				      seal->label.expires_unix_ns};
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
	capturing_append_command(seal, "View it: jdiag report", out);
	buffer_append_text(out, capture_model(capture)->samples.count
					? " --format html -o report.html\n"
					: "\n");
}

int capturing_conclude(int status, struct console *console, struct buffer *result)
{
	struct error err;
	if (console_print(console, result, &err) == 0 || console->reader_gone)
		return status;
	diagnostics_warn(&console->diag, "the artifact is whole, and needs no second capture", "%s",
			 err.message);
	return STATUS_PARTIAL;
}

int capturing_fail(const struct seal *seal, struct buffer *result, struct console *console,
		   const struct error *cause)
{
	if (cause->code == ERROR_REFUSED)
		return -1;
	if (seal_uses_stdout(seal))
		console_print_stderr(console, result);
	else
		console_print(console, result, &(struct error){0});
	console->reader_gone = false; /* the cause is to be told even so */
	return -1;
}

int capture_exit_status(const struct capture *capture)
{
	return model_is_complete(capture_model(capture)) ? STATUS_DONE : STATUS_PARTIAL;
}
