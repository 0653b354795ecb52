/* jdiag push: sends the profiles of artifacts to Pyroscope. */
#include "push/push.h"
#include "cli/commands.h"
#include "core/format.h"
#include "input/artifacts.h"
#include "input/load.h"

struct push_job {
	struct invocation *invocation;
	struct push_config server;
	uint64_t requests;
	uint64_t sent, rejected, skipped; /* artifacts */
};

/* If the server rejects one artifact, the others are still sent. */
static int push_artifact(void *context, const struct input_artifact *artifact, struct error *err)
{
	struct push_job *job = context;
	int requests = 0;
	if (!artifact->is_duplicate)
		requests = push_capture(&job->server, *artifact->capture, artifact->tags, err);
	if (requests >= 0) {
		job->sent += requests > 0;
		job->skipped += requests == 0;
		job->requests += (uint64_t)requests;
		return 0;
	}
	error_prefix(err, "%s", input_name(artifact->path));
	if (err->code != ERROR_LIMIT)
		return -1;
	audit_log_add_failure(&job->invocation->audit, err);
	console_error(job->invocation->console, err);
	job->rejected++;
	return 0;
}

static void print_totals(const struct push_job *job, size_t expired)
{
	const struct diagnostics *diag = &job->invocation->console->diag;
	if (job->sent)
		diagnostics_notice(diag, "Sent %s in %s.",
				   format_plural(job->sent, "artifact").text,
				   format_plural(job->requests, "request").text);
	if (job->skipped)
		diagnostics_notice(diag, "Skipped %s.",
				   format_plural(job->skipped, "empty or duplicate artifact").text);
	if (expired)
		diagnostics_notice(diag, "Skipped %s.",
				   format_plural(expired, "expired artifact").text);
}

int push_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct push_job job = {
		.invocation = invocation,
		.server = {.url = options->url,
			   .url_option = "--url",
			   .tenant = options->tenant,
			   .service = options->service,
			   .restamp = options->restamp},
	};
	if (push_check_config(&job.server, err) < 0)
		return -1;
	struct input_config input = invocation_input_config(invocation);
	input.audit_what = "pyroscope";
	struct artifact_counts counts;
	int result = artifacts_for_each(&input, push_artifact, &job, &counts, err);
	print_totals(&job, counts.expired);
	if (result < 0)
		return -1;
	if (!job.sent)
		return STATUS_FAILED;
	return job.rejected || counts.unreadable ? STATUS_PARTIAL : STATUS_DONE;
}
