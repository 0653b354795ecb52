#include "watch/artifact_writer.h"

#include <signal.h>
#include <sys/wait.h>

#include "cli/capturing.h"
#include "cli/input/tags.h"
#include "collectors/kubernetes.h"
#include "push/client.h"
#include "push/pyroscope.h"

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
static bool make_room(struct keeper *keeper, bool for_incident, int *deleted, struct error *err)
{
	output_deinit(&keeper->seal.output); /* what was written of it still takes room */
	if (err->code != ERROR_NO_SPACE)
		return false;
	error_advise(err, NEXT_FULL_DISK);
	if (!for_incident && *deleted >= MOST_FOR_A_PROFILE)
		return false;
	struct error refusal;
	int count = store_give_up_profiles(&keeper->store, *deleted + 1, false, &refusal);
	if (!count && for_incident)
		count = store_give_up_profiles(&keeper->store, *deleted + 1, true, &refusal);
	if (count < 0)
		*err = refusal;
	else
		*deleted += count;
	return count > 0;
}

int keeper_init(struct keeper *keeper, struct call *call, struct error *err)
{
	keeper->call = call;
	keeper->courier.store = &keeper->store;
	if ((call->options->url && server_check(call->options, err) < 0) ||
	    judging_load_roles(call->options, &keeper->roles, err) < 0 ||
	    store_init(&keeper->store, call, err) < 0)
		return -1;
	for (int deleted = 0; seal_prepare(&keeper->seal, call, SEAL_CAPTURE, err) < 0;
	     seal_deinit(&keeper->seal))
		if (!make_room(keeper, false, &deleted, err))
			return -1;
	return 0;
}

void keeper_deinit(struct keeper *keeper)
{
	seal_deinit(&keeper->seal);
	roles_deinit(&keeper->roles);
	store_deinit(&keeper->store);
}

static void record_failed_push(struct keeper *keeper)
{
	const struct deed deed = {"failure", .label = &keeper->pushed};
	trail_add(&keeper->call->trail, &deed, &(struct error){0});
	keeper->has_failed = true;
}

static bool pusher_has_ended(struct keeper *keeper)
{
	int status = 0;
	if (keeper->pusher && waitpid(keeper->pusher, &status, WNOHANG) != 0)
		keeper->pusher = 0;
	if (status != 0)
		record_failed_push(keeper);
	return !keeper->pusher;
}

static int push(struct keeper *keeper, const struct capture *capture, struct error *err)
{
	json_auto_t *tags = tags_of_capture(capture_model(capture), keeper->seal.labels,
					    keeper->call->options->labels.count);
	return pyroscope_send(keeper->call, capture, tags, err);
}

/* In a copy of the process, so that a slow server costs no samples. */
static int begin_push(struct keeper *keeper, const struct capture *capture, struct error *err)
{
	if (!pusher_has_ended(keeper))
		return error_set(err, ERROR_BUSY, "send its artifact later with jdiag push",
				 "a profile was not pushed: the one before is still on its way");
	keeper->pushed = seal_label(&keeper->seal, capture);
	const struct deed deed = {"export", "pyroscope", keeper->seal.pid,
				  .label = &keeper->pushed};
	if (trail_add(&keeper->call->trail, &deed, err) < 0)
		return -1;
	pid_t child = fork();
	if (child < 0) {
		error_from_errno(err, NULL, "a profile was not pushed");
		record_failed_push(keeper);
		return -1;
	}
	keeper->pusher = child;
	if (child)
		return 0;
	setpgid(0, 0);
	store_deinit(&keeper->store);
	if (push(keeper, capture, err) >= 0)
		_exit(STATUS_DONE);
	diagnostics_warn(&keeper->call->console->diag, err->next, "profile %s was not pushed: %s",
			 keeper->pushed.id, err->message);
	_exit(STATUS_FAILED);
}

static int write_making_room(struct keeper *keeper, const struct capture *capture, bool is_incident,
			     struct analysis_members *analysis, struct error *err)
{
	int deleted = 0;
	while (seal_renew(&keeper->seal, err) < 0 ||
	       capturing_write(&keeper->seal, capture, NULL, analysis, err) < 0) {
		if (make_room(keeper, is_incident, &deleted, err))
			continue;
		if (err->code != ERROR_NO_SPACE || !analysis->page.length)
			return -1;
		buffer_deinit(&analysis->page);
	}
	return 0;
}

static int write_artifact(struct keeper *keeper, const struct capture *capture, bool is_scheduled,
			  struct error *err)
{
	/* Incidents may take as much room again. */
	int64_t leeway_bytes = is_scheduled ? 0 : keeper->call->options->max_size;
	if (keeper->store.excess_bytes > leeway_bytes && store_tidy(&keeper->store, err) < 0)
		return -1;
	if (keeper->store.excess_bytes > leeway_bytes)
		return error_set(err, ERROR_LIMIT,
				 "mend --exec, release holds, or raise --max-size",
				 "an artifact was not written: the folder is full of those that "
				 "may not be deleted");
	keeper->seal.mark = is_scheduled ? SEAL_PROFILE_MARK : SEAL_INCIDENT_MARK;

	/* A page is most of a small artifact, and jdiag report can make it. */
	AUTO_ANALYSIS_MEMBERS struct analysis_members analysis = {&keeper->roles,
								  .wants_page = !is_scheduled};
	if (write_making_room(keeper, capture, !is_scheduled, &analysis, err) < 0)
		return error_prefix(err, "an artifact was not written");
	keeper->has_failed |= !analysis.has_verdict;
	keeper->courier.is_idle = false;
	keeper->next_tidy_ns = 0;

	/* This may be a container's log, so it says nothing of what was found. */
	const struct model *model = capture_model(capture);
	const char *condition = model_fact_text(model, FACT_TRIGGER_CONDITION);
	AUTO_BUFFER struct buffer line = {0};
	char now[CLOCK_TEXT_BYTES];
	buffer_printf(&line, "%s %s: ", clock_format_utc(clock_unix_ns(), now),
		      *condition ? condition : model_fact_text(model, FACT_TRIGGER));
	seal_append_wrote(&keeper->seal, &line);
	console_print(keeper->call->console, &line, &(struct error){0});
	keeper->call->console->reader_gone = false;
	return 0;
}

static int survive(struct keeper *keeper, int result, const struct error *err)
{
	if (result == 0 || err->code == ERROR_REFUSED)
		return result;
	diagnostics_warn(&keeper->call->console->diag, err->next, "%s", err->message);
	keeper->has_failed = true;
	return 0;
}

int keeper_keep(struct keeper *keeper, struct raw_capture *raw, bool is_scheduled,
		struct error *err)
{
	origin_record(&raw->model);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_pass(raw, &keeper->call->policy, &capture, err) < 0)
		return survive(keeper, -1, err);
	if (survive(keeper, write_artifact(keeper, capture, is_scheduled, err), err) < 0)
		return -1;
	return is_scheduled && keeper->call->options->url
		       ? survive(keeper, begin_push(keeper, capture, err), err)
		       : 0;
}

/*
 * Helpers that were given up on end later, and as a container's first process the watch inherits
 * what --exec leaves behind. Their zombies would count against the pids.max that the JVM shares.
 */
void keeper_tend_children(struct keeper *keeper)
{
	courier_step(&keeper->courier);
	for (siginfo_t ended = {0};
	     waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
	     ended.si_pid = 0) {
		if (ended.si_pid == keeper->courier.child)
			courier_step(&keeper->courier);
		else if (ended.si_pid == keeper->pusher)
			pusher_has_ended(keeper);
		else
			waitpid(ended.si_pid, NULL, 0);
	}
}

int keeper_tidy_if_due(struct keeper *keeper, struct error *err)
{
	if (clock_monotonic_ns() < keeper->next_tidy_ns)
		return 0;
	keeper->next_tidy_ns = clock_monotonic_ns() + TIDY_NS;
	return store_tidy(&keeper->store, err);
}

bool keeper_finish(struct keeper *keeper)
{
	int64_t until_ns = clock_monotonic_ns() + PUSHER_PATIENCE_NS;
	bool is_all_sent = courier_finish(&keeper->courier);
	while (!pusher_has_ended(keeper) && clock_monotonic_ns() < until_ns)
		usleep(PUSHER_STEP_US);
	if (keeper->pusher) {
		kill(-keeper->pusher, SIGKILL);
		record_failed_push(keeper);
		diagnostics_warn(&keeper->call->console->diag, "send its artifact with jdiag push",
				 "the last profile was not pushed in time");
	}
	return is_all_sent && !keeper->has_failed;
}
