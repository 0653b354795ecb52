#include "watch/artifact_writer.h"

#include <signal.h>
#include <sys/wait.h>

#include "analysis/knowledge_file.h"
#include "cli/save.h"
#include "cli/signals.h"
#include "collectors/kubernetes.h"
#include "push/push.h"
#include "push/pyroscope.h"
#include "redact/gate.h"
#include "retention/tags.h"

#define TIDY_NS (60 * NS_PER_SECOND)
#define PUSHER_PATIENCE_NS (10 * NS_PER_SECOND)
#define PUSHER_STEP_US 20000

/* On a disk that something else keeps full, more would empty the folder for nothing. */
#define MOST_FOR_A_PROFILE 3
#define NEXT_FULL_DISK                                                                             \
	"free some space, give --dir a larger disk, or lower --max-size to fit this one"

/*
 * After a write has failed: if the disk is full, deletes the oldest profiles, twice as many each
 * time. `deleted` counts them. Returns whether to try again; if not, `err` has the last word.
 */
static bool make_room(struct artifact_writer *writer, bool for_incident, int *deleted,
		      struct error *err)
{
	output_deinit(&writer->seal.output); /* what was written of it still takes room */
	if (err->code != ERROR_NO_SPACE)
		return false;
	error_set_next(err, NEXT_FULL_DISK);
	if (!for_incident && *deleted >= MOST_FOR_A_PROFILE)
		return false;
	struct error refusal;
	int count = artifact_dir_give_up_profiles(&writer->dir, *deleted + 1, false, &refusal);
	if (!count && for_incident)
		count = artifact_dir_give_up_profiles(&writer->dir, *deleted + 1, true, &refusal);
	if (count < 0)
		*err = refusal;
	else
		*deleted += count;
	return count > 0;
}

int artifact_writer_init(struct artifact_writer *writer, struct invocation *call, struct error *err)
{
	writer->call = call;
	writer->exec_hook.dir = &writer->dir;
	if ((call->options->url && push_client_check(call->options, err) < 0) ||
	    knowledge_load(&call->options->knowledge, &writer->roles, err) < 0 ||
	    artifact_dir_init(&writer->dir, call, err) < 0)
		return -1;
	for (int deleted = 0; save_prepare(&writer->seal, call, SAVE_CAPTURE, err) < 0;
	     seal_deinit(&writer->seal))
		if (!make_room(writer, false, &deleted, err))
			return -1;
	return 0;
}

void artifact_writer_deinit(struct artifact_writer *writer)
{
	seal_deinit(&writer->seal);
	roles_deinit(&writer->roles);
	artifact_dir_deinit(&writer->dir);
}

static void record_failed_push(struct artifact_writer *writer)
{
	const struct audit_event deed = {"failure", .label = &writer->pushed};
	audit_log_add(&writer->call->audit, &deed, &(struct error){0});
	writer->has_failed = true;
}

static bool pusher_has_ended(struct artifact_writer *writer)
{
	int status = 0;
	if (writer->pusher && waitpid(writer->pusher, &status, WNOHANG) != 0)
		writer->pusher = 0;
	if (status != 0)
		record_failed_push(writer);
	return !writer->pusher;
}

static int push(struct artifact_writer *writer, const struct capture *capture, struct error *err)
{
	json_auto_t *tags = tags_of_capture(capture_model(capture), writer->seal.labels,
					    writer->call->options->labels.count);
	return pyroscope_send(writer->call, capture, tags, err);
}

/* In a copy of the process, so that a slow server costs no samples. */
static int begin_push(struct artifact_writer *writer, const struct capture *capture,
		      struct error *err)
{
	if (!pusher_has_ended(writer))
		return error_set(err, ERROR_BUSY, "send its artifact later with jdiag push",
				 "a profile was not pushed: the one before is still on its way");
	writer->pushed = seal_label(&writer->seal, capture);
	const struct audit_event deed = {"export", "pyroscope", writer->seal.pid,
					 .label = &writer->pushed};
	if (audit_log_add(&writer->call->audit, &deed, err) < 0)
		return -1;
	pid_t child = fork();
	if (child < 0) {
		error_from_errno(err, NULL, "a profile was not pushed");
		record_failed_push(writer);
		return -1;
	}
	writer->pusher = child;
	if (child)
		return 0;
	setpgid(0, 0);
	artifact_dir_deinit(&writer->dir);
	if (push(writer, capture, err) >= 0)
		_exit(STATUS_DONE);
	diagnostics_warn(&writer->call->console->diag, err->next, "profile %s was not pushed: %s",
			 writer->pushed.id, err->message);
	_exit(STATUS_FAILED);
}

static int write_making_room(struct artifact_writer *writer, const struct capture *capture,
			     bool is_incident, struct attachments *analysis, struct error *err)
{
	int deleted = 0;
	while (seal_renew(&writer->seal, err) < 0 ||
	       seal_write_capture(&writer->seal, capture, &analysis->summary, &analysis->page, NULL,
				  err) < 0) {
		if (make_room(writer, is_incident, &deleted, err))
			continue;
		if (err->code != ERROR_NO_SPACE || !analysis->page.length)
			return -1;
		buffer_deinit(&analysis->page);
	}
	return 0;
}

static int write_artifact(struct artifact_writer *writer, const struct capture *capture,
			  bool is_scheduled, struct error *err)
{
	/* Incidents may take as much room again. */
	int64_t leeway_bytes = is_scheduled ? 0 : writer->call->options->max_size;
	if (writer->dir.excess_bytes > leeway_bytes && artifact_dir_tidy(&writer->dir, err) < 0)
		return -1;
	if (writer->dir.excess_bytes > leeway_bytes)
		return error_set(err, ERROR_LIMIT,
				 "mend --exec, release holds, or raise --max-size",
				 "an artifact was not written: the folder is full of those that "
				 "may not be deleted");
	writer->seal.name_suffix = is_scheduled ? SEAL_PROFILE_SUFFIX : SEAL_INCIDENT_SUFFIX;

	/* A page is most of a small artifact, and jdiag report can make it. */
	AUTO_ATTACHMENTS struct attachments analysis = {&writer->roles, .wants_page = !is_scheduled,
							.is_urgent = signals_demand_exit,
							.diag = &writer->call->console->diag};
	attachments_make(&analysis, capture, seal_label(&writer->seal, capture).expires_unix_ns);
	if (write_making_room(writer, capture, !is_scheduled, &analysis, err) < 0)
		return error_prefix(err, "an artifact was not written");
	writer->has_failed |= !analysis.has_verdict;
	writer->exec_hook.is_idle = false;
	writer->next_tidy_ns = 0;

	/* This may be a container's log, so it says nothing of what was found. */
	const struct model *model = capture_model(capture);
	const char *condition = model_fact_text(model, FACT_TRIGGER_CONDITION);
	AUTO_BUFFER struct buffer line = {0};
	char now[CLOCK_TEXT_BYTES];
	buffer_printf(&line, "%s %s: ", clock_format_utc(clock_unix_ns(), now),
		      *condition ? condition : model_fact_text(model, FACT_TRIGGER));
	seal_append_wrote(&writer->seal, &line);
	console_print(writer->call->console, &line, &(struct error){0});
	writer->call->console->reader_gone = false;
	return 0;
}

static int survive(struct artifact_writer *writer, int result, const struct error *err)
{
	if (result == 0 || err->code == ERROR_REFUSED)
		return result;
	diagnostics_warn(&writer->call->console->diag, err->next, "%s", err->message);
	writer->has_failed = true;
	return 0;
}

int artifact_writer_keep(struct artifact_writer *writer, struct raw_capture *raw, bool is_scheduled,
			 struct error *err)
{
	kubernetes_record_facts(&raw->model);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_redact_once(raw, &writer->call->policy, &capture, err) < 0)
		return survive(writer, -1, err);
	if (survive(writer, write_artifact(writer, capture, is_scheduled, err), err) < 0)
		return -1;
	return is_scheduled && writer->call->options->url
		       ? survive(writer, begin_push(writer, capture, err), err)
		       : 0;
}

/*
 * Helpers that were given up on end later, and as a container's first process the watch inherits
 * what --exec leaves behind. Their zombies would count against the pids.max that the JVM shares.
 */
void artifact_writer_tend_children(struct artifact_writer *writer)
{
	exec_hook_step(&writer->exec_hook);
	for (siginfo_t ended = {0};
	     waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
	     ended.si_pid = 0) {
		if (ended.si_pid == writer->exec_hook.child)
			exec_hook_step(&writer->exec_hook);
		else if (ended.si_pid == writer->pusher)
			pusher_has_ended(writer);
		else
			waitpid(ended.si_pid, NULL, 0);
	}
}

int artifact_writer_tidy_if_due(struct artifact_writer *writer, struct error *err)
{
	if (clock_monotonic_ns() < writer->next_tidy_ns)
		return 0;
	writer->next_tidy_ns = clock_monotonic_ns() + TIDY_NS;
	return artifact_dir_tidy(&writer->dir, err);
}

bool artifact_writer_finish(struct artifact_writer *writer)
{
	int64_t until_ns = clock_monotonic_ns() + PUSHER_PATIENCE_NS;
	bool is_all_sent = exec_hook_finish(&writer->exec_hook);
	while (!pusher_has_ended(writer) && clock_monotonic_ns() < until_ns)
		usleep(PUSHER_STEP_US);
	if (writer->pusher) {
		kill(-writer->pusher, SIGKILL);
		record_failed_push(writer);
		diagnostics_warn(&writer->call->console->diag, "send its artifact with jdiag push",
				 "the last profile was not pushed in time");
	}
	return is_all_sent && !writer->has_failed;
}
