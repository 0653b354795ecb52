#include "watch/pipeline.h"

#include <sys/wait.h>

#include "collectors/kubernetes.h"
#include "core/clock.h"
#include "redact/gate.h"

#define CLEAN_INTERVAL_NS (60 * NS_PER_SECOND)
#define SHUTDOWN_TIMEOUT_NS (10 * NS_PER_SECOND) /* well within a pod's usual grace period */

int pipeline_init(struct pipeline *pipeline, const struct pipeline_config *config,
		  struct error *err)
{
	*pipeline = (struct pipeline){.config = *config};
	const struct artifact_dir_config dir = {
		.path = config->directory,
		.max_bytes = config->max_bytes,
		.retention_ns = config->retention_ns,
		.keep_unsent = config->exec_command != NULL,
		.audit = config->audit,
		.diag = config->diag,
	};
	if ((config->push && push_check_config(config->push, err) < 0) ||
	    artifact_dir_init(&pipeline->dir, &dir, err) < 0)
		return -1;
	const struct exec_hook_config hook = {config->exec_command, &pipeline->dir, config->diag};
	exec_hook_init(&pipeline->hook, &hook);
	const struct background_push_config push = {config->push, config->audit, config->diag,
						    .close_in_child = pipeline->dir.fd};
	background_push_init(&pipeline->push, &push);
	return artifact_writer_init(&pipeline->writer, &config->writer, &pipeline->dir, err);
}

void pipeline_deinit(struct pipeline *pipeline)
{
	artifact_writer_deinit(&pipeline->writer);
	artifact_dir_deinit(&pipeline->dir);
}

int pipeline_begin_jvm(struct pipeline *pipeline, int pid, struct error *err)
{
	return seal_record_begin(&pipeline->writer.seal, pipeline->config.audit, pid, "watch", err);
}

/* Turns any error other than a refusal by the policy into a warning. */
static int warn_unless_refused(struct pipeline *pipeline, const struct error *err)
{
	if (err->code == ERROR_REFUSED)
		return -1;
	diagnostics_warn(pipeline->config.diag, err->next, "%s", err->message);
	pipeline->has_failed = true;
	return 0;
}

static int write_artifact(struct pipeline *pipeline, const struct capture *capture,
			  enum watch_artifact kind, struct error *err)
{
	if (artifact_writer_write(&pipeline->writer, capture, kind, err) < 0)
		return warn_unless_refused(pipeline, err);
	exec_hook_notify(&pipeline->hook);
	pipeline->next_clean_ns = 0;

	const struct model *model = capture_model(capture);
	const char *condition = model_fact_text(model, FACT_TRIGGER_CONDITION);
	pipeline->config.on_written(pipeline->config.context, &pipeline->writer.seal,
				    *condition ? condition : model_fact_text(model, FACT_TRIGGER));
	return 0;
}

int pipeline_save(struct pipeline *pipeline, struct raw_capture *raw, enum watch_artifact kind,
		  struct error *err)
{
	kubernetes_record_facts(&raw->model);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_redact_once(raw, pipeline->config.policy, &capture, err) < 0)
		return warn_unless_refused(pipeline, err);
	if (write_artifact(pipeline, capture, kind, err) < 0)
		return -1;
	if (kind == WATCH_PROFILE && pipeline->config.push &&
	    background_push_start(&pipeline->push, &pipeline->writer.seal, capture, err) < 0)
		return warn_unless_refused(pipeline, err);
	return 0;
}

int pipeline_clean_if_due(struct pipeline *pipeline, struct error *err)
{
	if (clock_monotonic_ns() < pipeline->next_clean_ns)
		return 0;
	pipeline->next_clean_ns = clock_monotonic_ns() + CLEAN_INTERVAL_NS;
	return artifact_dir_clean(&pipeline->dir, err);
}

/* Returns the pid of a child that has exited, without reaping it; or 0. */
static pid_t peek_zombie(void)
{
	siginfo_t info = {0};
	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? info.si_pid : 0;
}

/*
 * There are other children too: helper processes that timed out and exit later, and, if the watch
 * is a container's PID 1, orphans of --exec. Their zombies would count against the pod's pids.max,
 * which the JVM shares.
 */
void pipeline_poll(struct pipeline *pipeline)
{
	exec_hook_poll(&pipeline->hook, clock_monotonic_ns());
	for (pid_t zombie; (zombie = peek_zombie());) {
		if (zombie == pipeline->hook.child)
			exec_hook_poll(&pipeline->hook, clock_monotonic_ns());
		else if (zombie == pipeline->push.child)
			background_push_poll(&pipeline->push);
		else
			waitpid(zombie, NULL, 0);
	}
}

bool pipeline_finish(struct pipeline *pipeline)
{
	int64_t deadline_ns = clock_monotonic_ns() + SHUTDOWN_TIMEOUT_NS;
	bool is_all_sent = exec_hook_finish(&pipeline->hook, deadline_ns);
	bool is_all_pushed = background_push_finish(&pipeline->push, deadline_ns);
	return is_all_sent && is_all_pushed && !pipeline->has_failed &&
	       !pipeline->writer.has_omitted_verdict;
}
