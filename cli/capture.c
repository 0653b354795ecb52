#include "cli/capture.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/signals.h"
#include "collectors/kubernetes.h"
#include "core/clock.h"
#include "core/format.h"
#include "redact/gate.h"

#define BAR "===================="

struct callback_context {
	struct invocation *invocation;
	struct seal *seal;
};

static void show_progress(void *context, const struct collect_progress *progress)
{
	const struct invocation *invocation =
		((const struct callback_context *)context)->invocation;
	struct console *console = invocation->console;
	if (progress->duration_ns <= 0) {
		console_progress(console, "Took %s",
				 format_plural(progress->dumps, "thread dump").text);
		return;
	}
	int64_t width = (int64_t)strlen(BAR);
	int64_t elapsed_ns = MIN(progress->elapsed_ns, progress->duration_ns);
	char counts[2 * sizeof(struct formatted) + 8] = "";
	if (!(invocation->options->command->flags & COMMAND_ONLY_MEMORY))
		snprintf(counts, sizeof counts, ", %s, %s",
			 format_plural(progress->samples, "sample").text,
			 format_plural(progress->dumps, "dump").text);
	else if (progress->elapsed_ns > progress->duration_ns)
		snprintf(counts, sizeof counts, ", walking the heap");
	console_progress(console, "[%-*.*s] %.0f of %.0f s%s; Ctrl-C ends early", (int)width,
			 (int)(width * elapsed_ns / progress->duration_ns), BAR,
			 (double)elapsed_ns / NS_PER_SECOND,
			 (double)progress->duration_ns / NS_PER_SECOND, counts);
}

static void show_notice(void *context, const char *message)
{
	diagnostics_notice(&((const struct callback_context *)context)->invocation->console->diag,
			   "jdiag: %s", message);
}

static void write_checkpoint(void *context, struct raw_capture *raw, uint32_t number)
{
	const struct callback_context *state = context;
	kubernetes_record_facts(&raw->model);
	AUTO_CAPTURE struct capture *capture = NULL;
	struct error err;
	if (gate_redact_once(raw, &state->invocation->policy, &capture, &err) < 0 ||
	    seal_write_checkpoint(state->seal, capture, number, &err) < 0)
		diagnostics_warn(&state->invocation->console->diag, NULL, "no checkpoint: %s",
				 err.message);
}

/* For the audit log: "cpu wall dumps=3 30s". */
static void describe(const struct collect_request *request, const struct options *options,
		     struct buffer *out)
{
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (request->profiles[kind].duration_ns)
			buffer_printf(out, "%s ", evidence_name(kind));
	if (request->mode == CAPTURE_MEMORY)
		buffer_append_text(out, request->histogram ? "histogram" : "memory");
	else
		buffer_printf(out, "%sdumps=%u", request->jfr_ns ? "jfr " : "", request->dumps);
	char time[CLOCK_TEXT_BYTES];
	if (request->duration_ns && !request->histogram)
		buffer_printf(out, " %s", clock_format_duration(request->duration_ns, time));
	static const char *const walks[] = {[HEAP_WALK_NEVER] = "never",
					    [HEAP_WALK_IF_SUSPECT] = "auto",
					    [HEAP_WALK_ONCE] = "once",
					    [HEAP_WALK_TWICE] = "twice"};
	if (options->command->flags & COMMAND_ONLY_MEMORY || options_have(options, "walk"))
		buffer_printf(out, " walk=%s", walks[request->heap_walk]);
	buffer_append_text(out, options->no_redact ? " unredacted" : "");
	buffer_append_text(out, options->html ? " html" : "");
}

int capture_run(struct invocation *invocation, struct seal *seal, struct collect_request *request,
		struct raw_capture *raw, struct error *err)
{
	request->shares_memory = kubernetes_is_pod();
	request->progress = show_progress;
	request->notice = show_notice;
	request->checkpoint = invocation->options->checkpoints ? write_checkpoint : NULL;
	request->checkpoint_every_ns = invocation->options->checkpoint_every_ns;
	struct callback_context state = {invocation, seal};
	AUTO_BUFFER struct buffer what = {0};
	describe(request, invocation->options, &what);
	if (seal_record_begin(seal, &invocation->audit, request->pid, buffer_text(&what), err) <
		    0 ||
	    signals_catch(&request->stop_fd, err) < 0)
		return -1;
	request->context = &state;
	int result = collect_run(request, raw, err);
	request->context = NULL;
	kubernetes_record_facts(&raw->model);
	console_end_progress(invocation->console);
	return result;
}

int capture_exit_status(const struct capture *capture)
{
	return model_is_complete(capture_model(capture)) ? STATUS_DONE : STATUS_PARTIAL;
}
