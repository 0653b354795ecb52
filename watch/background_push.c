#include "watch/background_push.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "retention/tags.h"

#define FINISH_POLL_US 20000
#define NEXT_PUSH_LATER "send its artifact later with jdiag push"

void background_push_init(struct background_push *push, const struct background_push_config *config)
{
	*push = (struct background_push){.config = *config};
}

static void record_failure(struct background_push *push)
{
	const struct audit_event event = {"failure", .label = &push->label};
	audit_log_add(push->config.audit, &event, &(struct error){0});
	push->has_failed = true;
}

void background_push_poll(struct background_push *push)
{
	int status = 0;
	if (push->child && waitpid(push->child, &status, WNOHANG) != 0)
		push->child = 0;
	if (status != 0)
		record_failure(push);
}

/* Returns the child's exit status. */
static int run_child(const struct background_push *push, const struct seal *seal,
		     const struct capture *capture)
{
	setpgid(0, 0); /* so that curl is killed along with it, and not by Ctrl-C */
	close(push->config.close_in_child);
	json_auto_t *tags =
		tags_of_capture(capture_model(capture), seal->labels, seal->config.labels.count);
	struct error err;
	if (push_capture(push->config.server, capture, tags, &err) >= 0)
		return EXIT_SUCCESS;
	diagnostics_warn(push->config.diag, err.next, "profile %s was not pushed: %s",
			 push->label.id, err.message);
	return EXIT_FAILURE;
}

int background_push_start(struct background_push *push, const struct seal *seal,
			  const struct capture *capture, struct error *err)
{
	background_push_poll(push);
	if (push->child)
		return error_set(
			err, ERROR_BUSY, NEXT_PUSH_LATER,
			"a profile was not pushed, because the previous push is still running");
	push->label = seal_label(seal, capture);
	const struct audit_event event = {"export", "pyroscope", seal->pid, .label = &push->label};
	if (audit_log_add(push->config.audit, &event, err) < 0)
		return -1;
	pid_t child = fork();
	if (child == 0)
		_exit(run_child(push, seal, capture));
	if (child < 0) {
		error_from_errno(err, NEXT_PUSH_LATER, "a profile was not pushed: cannot fork");
		record_failure(push);
		return -1;
	}
	setpgid(child, child); /* here too, so that the group exists before any kill */
	push->child = child;
	return 0;
}

bool background_push_finish(struct background_push *push, int64_t deadline_ns)
{
	background_push_poll(push);
	while (push->child && clock_monotonic_ns() < deadline_ns) {
		usleep(FINISH_POLL_US);
		background_push_poll(push);
	}
	if (push->child) {
		kill(-push->child, SIGKILL);
		record_failure(push);
		diagnostics_warn(
			push->config.diag, NEXT_PUSH_LATER,
			"the last profile was not pushed: the server did not answer in time");
	}
	return !push->has_failed;
}
