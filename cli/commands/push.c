/* jdiag push: the profiles of artifacts, to Pyroscope. */
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/input/artifacts.h"
#include "core/figures.h"
#include "push/client.h"
#include "push/pyroscope.h"

struct job {
	struct call *call;
	uint64_t sent, requests, refused, empty;
};

/* What the server will not take is no reason to keep back the rest. */
static int send_one(void *context, const struct visit *visit, struct error *err)
{
	struct job *job = context;
	int requests =
		visit->is_repeat ? 0 : pyroscope_send(job->call, *visit->capture, visit->tags, err);
	if (requests >= 0) {
		job->sent += requests > 0;
		job->empty += requests == 0;
		job->requests += (uint64_t)requests;
		return 0;
	}
	error_prefix(err, "%s", input_name(visit->path));
	if (err->code != ERROR_LIMIT)
		return -1;
	trail_conclude(&job->call->trail, err);
	console_error(job->call->console, err);
	job->refused++;
	return 0;
}

int push_run(struct call *call, struct error *err)
{
	struct job job = {.call = call};
	struct tour tour = {&call->options->operands, .purpose = "pyroscope", .visit = send_one,
			    .context = &job};
	if (push_client_check(call->options, err) < 0)
		return -1;
	int result = artifacts_tour(call, &tour, err);
	if (job.sent)
		diagnostics_notice(&call->console->diag, "Sent %s in %s.",
				   figure_of(job.sent, "artifact").text,
				   figure_of(job.requests, "request").text);
	if (job.empty || tour.expired)
		diagnostics_notice(&call->console->diag,
				   "Left out: %s with no samples that the others lack, %s expired.",
				   figure_count(job.empty).text, figure_count(tour.expired).text);
	if (result < 0)
		return -1;
	if (!job.sent)
		return STATUS_FAILED;
	return job.refused || tour.unreadable ? STATUS_PARTIAL : STATUS_DONE;
}
