/* jdiag push: the profiles of artifacts, to Pyroscope. */
#include "push/push.h"
#include "cli/commands.h"
#include "core/format.h"
#include "input/artifacts.h"
#include "input/load.h"
#include "push/pyroscope.h"

struct job {
	struct invocation *invocation;
	uint64_t sent, requests, refused, empty;
};

/* What the server will not take is no reason to keep back the rest. */
static int send_one(void *context, const struct input_artifact *visit, struct error *err)
{
	struct job *job = context;
	int requests = visit->is_duplicate
			       ? 0
			       : pyroscope_send(job->invocation, *visit->capture, visit->tags, err);
	if (requests >= 0) {
		job->sent += requests > 0;
		job->empty += requests == 0;
		job->requests += (uint64_t)requests;
		return 0;
	}
	error_prefix(err, "%s", input_name(visit->path));
	if (err->code != ERROR_LIMIT)
		return -1;
	audit_log_add_failure(&job->invocation->audit, err);
	console_error(job->invocation->console, err);
	job->refused++;
	return 0;
}

int push_run(struct invocation *invocation, struct error *err)
{
	struct job job = {.invocation = invocation};
	struct input_config input = invocation_input_config(invocation);
	input.audit_what = "pyroscope";
	struct artifact_counts counts;
	if (push_client_check(invocation->options, err) < 0)
		return -1;
	int result = artifacts_for_each(&input, send_one, &job, &counts, err);
	if (job.sent)
		diagnostics_notice(&invocation->console->diag, "Sent %s in %s.",
				   format_plural(job.sent, "artifact").text,
				   format_plural(job.requests, "request").text);
	if (job.empty || counts.expired)
		diagnostics_notice(&invocation->console->diag,
				   "Left out: %s with no samples that the others lack, %s expired.",
				   format_count(job.empty).text, format_count(counts.expired).text);
	if (result < 0)
		return -1;
	if (!job.sent)
		return STATUS_FAILED;
	return job.refused || counts.unreadable ? STATUS_PARTIAL : STATUS_DONE;
}
