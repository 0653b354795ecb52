/*
 * If no other recording is running, ours stays in JFR's memory until it is stopped, and is then
 * written directly to our file. The repository is not used, so no JVM-wide setting is changed.
 */
#include "collectors/jfr/recorder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "collectors/jfr/metaspace.h"
#include "collectors/jfr/preflight.h"
#include "core/span.h"
#include "formats/jfr/jfr.h"

#define COLLECTOR "jfr"
#define SETTINGS_FILE "jdiag.jfc"
#define RECORDING_FILE "recording.jfr"
#define RECORDING_MAX_BYTES ((size_t)256 << 20)
#define NEARLY_WRAPPED_BYTES ((size_t)9 << 20)

#define REPLY_TIMEOUT_NS (20 * NS_PER_SECOND)
#define GRACE_SECONDS 10 /* the recording ends by itself this much later, if jdiag dies */

enum phase {
	PHASE_DONE,
	PHASE_WAITING,
	PHASE_CHECKING_HEAP,
	PHASE_READING_FLAGS,
	PHASE_CHECKING_METASPACE,
	PHASE_LISTING_RECORDINGS,
	PHASE_FINDING_REPOSITORY,
	PHASE_STARTING,
	PHASE_RECORDING,
	PHASE_STOPPING,
};

struct recorder {
	enum phase phase;
	int64_t duration_ns;
	struct jfr_preflight preflight;
	struct target_tmpdir tmpdir;
	struct metaspace_limits limits;
	bool is_on_disk;
	bool may_be_running;
	struct heap_check heap;
	struct attach_call call;
	int64_t started_ns, stopped_ns;
	struct error failure;
};

PRINTF_LIKE(4)
static void submit(struct recorder *recorder, struct capture_session *session, enum phase phase,
		   const char *format, ...)
{
	char command[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(command, sizeof command, format, arguments);
	va_end(arguments);
	attach_submit_jcmd(&session->attach, &recorder->call, command);
	recorder->phase = phase;
}

static void end_call(struct recorder *recorder, struct capture_session *session, enum phase phase)
{
	attach_call_end(&recorder->call);
	recorder->phase = phase;
	session_wake(session);
}

/* If the recording may still be running, the helper stops it and removes its directory at exit. */
static void end(struct recorder *recorder, struct capture_session *session)
{
	end_call(recorder, session, PHASE_DONE);
	if (recorder->may_be_running)
		return;
	helper_call(&session->target.helper, HELPER_SET_JFR_CLEANUP, "");
	target_tmpdir_remove(&recorder->tmpdir);
}

static void start(struct recorder *recorder, struct capture_session *session)
{
	if (jfr_preflight_prepare_dir(&recorder->preflight, &session->target, SETTINGS_FILE,
				      &recorder->tmpdir, &recorder->failure) < 0) {
		end(recorder, session);
		return;
	}
	char cleanup_command[64];
	snprintf(cleanup_command, sizeof cleanup_command,
		 "JFR.stop name=jdiag-%s filename=/dev/null", session->model->id);
	helper_call(&session->target.helper, HELPER_SET_JFR_CLEANUP, cleanup_command);
	recorder->may_be_running = true;
	const char *directory = recorder->tmpdir.path;
	submit(recorder, session, PHASE_STARTING,
	       "JFR.start name=jdiag-%s settings=%s/" SETTINGS_FILE " filename=%s/" RECORDING_FILE
	       " disk=%s duration=%" PRId64 "s maxsize=%" PRId64,
	       session->model->id, directory, directory, recorder->is_on_disk ? "true" : "false",
	       recorder->duration_ns / NS_PER_SECOND + GRACE_SECONDS,
	       recorder->preflight.file_bytes / 2);
}

static void read_flags(struct recorder *recorder, struct capture_session *session,
		       const char *reply)
{
	recorder->limits = metaspace_read_limits(reply);
	if (recorder->limits.all_bytes || recorder->limits.class_bytes)
		submit(recorder, session, PHASE_CHECKING_METASPACE, "%s",
		       metaspace_command(&session->target));
	else
		submit(recorder, session, PHASE_LISTING_RECORDINGS, "JFR.check");
}

static void read_metaspace(struct recorder *recorder, struct capture_session *session,
			   const char *reply)
{
	if (metaspace_check_headroom(recorder->limits, reply, &recorder->failure) < 0)
		end(recorder, session);
	else
		submit(recorder, session, PHASE_LISTING_RECORDINGS, "JFR.check");
}

static void read_recordings(struct recorder *recorder, struct capture_session *session,
			    struct span reply)
{
	if (recorder->call.status ||
	    !(span_search(reply, "ecording") && !span_search(reply, "Unknown diagnostic"))) {
		error_set(&recorder->failure, ERROR_UNSUPPORTED,
			  "JFR needs OpenJDK 8u262 or later, with the module jdk.jfr and without "
			  "-XX:-FlightRecorder",
			  "this JVM has no Flight Recorder that can be started");
		end(recorder, session);
	} else if (span_search(reply, "(running)")) {
		submit(recorder, session, PHASE_FINDING_REPOSITORY, "JFR.configure");
	} else {
		start(recorder, session);
	}
}

/* If the other recording is only in memory, stopping ours would remove its events from the buffers.
 */
static void read_repository(struct recorder *recorder, struct capture_session *session,
			    struct span reply)
{
	char directory[PATH_MAX] = "";
	while (!span_is_empty(reply)) {
		struct span line = span_take_until(&reply, '\n');
		if (span_take(&line, "Repository path: /"))
			snprintf(directory, sizeof directory, "/%.*s", (int)span_length(line),
				 line.at);
	}
	recorder->is_on_disk =
		*directory && helper_call(&session->target.helper, HELPER_FIND_DESCRIPTOR,
					  strrchr(directory, '/')) >= 0;
	if (!recorder->is_on_disk)
		error_set(&recorder->failure, ERROR_BUSY,
			  "wait for it to end; `jcmd PID JFR.check` lists it",
			  "not started: another recording is running only in memory, and would "
			  "lose events if jdiag recorded too");
	else
		jfr_preflight_check_space(&recorder->preflight, &session->target, directory,
					  "JFR's repository", &recorder->failure);
	(recorder->failure.code ? end : start)(recorder, session);
}

static void read_start(struct recorder *recorder, struct capture_session *session,
		       struct span reply)
{
	if (recorder->call.status || !span_search(reply, "Started recording")) {
		recorder->may_be_running = false;
		error_set(&recorder->failure, ERROR_SYSTEM, "run `jcmd PID JFR.start` to see why",
			  "the JVM refused to start a recording");
		end(recorder, session);
		return;
	}
	session_raise_level(session, LEVEL_ATTACH);
	recorder->started_ns = session->now_ns;
	end_call(recorder, session, PHASE_RECORDING);
}

/* JFR.stop can fail on a full heap. The helper then tries again when jdiag exits. */
static void fetch(struct recorder *recorder, struct capture_session *session, bool has_stopped)
{
	struct buffer *recording = session->request->recording;
	AUTO_FD int fd = helper_call_for_fd(&session->target.helper, HELPER_TMPDIR_TAKE_FILE,
					    RECORDING_FILE);
	if (fd >= 0 && buffer_read_all(recording, fd, RECORDING_MAX_BYTES, &recorder->failure) < 0)
		error_prefix(&recorder->failure, "the recording");
	else if (!recording->length && !recorder->failure.code)
		error_set(&recorder->failure, ERROR_SYSTEM, NULL,
			  "the JVM did not %s its recording", has_stopped ? "write" : "stop");
	recorder->may_be_running = !has_stopped && !recording->length;
	end(recorder, session);
}

static void stop(struct recorder *recorder, struct capture_session *session)
{
	recorder->stopped_ns = session->now_ns;
	if (target_tmpdir_space(&session->target, recorder->tmpdir.path).free_bytes >=
	    recorder->preflight.file_bytes) {
		submit(recorder, session, PHASE_STOPPING, "JFR.stop name=jdiag-%s",
		       session->model->id);
		return;
	}
	error_set(&recorder->failure, ERROR_LIMIT,
		  "check what is filling the JVM's /dev/shm or /tmp",
		  "the recording was discarded, because the space for it ran out");
	submit(recorder, session, PHASE_STOPPING, "JFR.stop name=jdiag-%s filename=/dev/null",
	       session->model->id);
}

static void read_reply(struct recorder *recorder, struct capture_session *session)
{
	size_t length;
	const char *text = attach_reply(&recorder->call, &length);
	if (recorder->phase == PHASE_READING_FLAGS)
		read_flags(recorder, session, text);
	else if (recorder->phase == PHASE_CHECKING_METASPACE)
		read_metaspace(recorder, session, text);
	else if (recorder->phase == PHASE_LISTING_RECORDINGS)
		read_recordings(recorder, session, span_over(text, length));
	else if (recorder->phase == PHASE_FINDING_REPOSITORY)
		read_repository(recorder, session, span_over(text, length));
	else if (recorder->phase == PHASE_STARTING)
		read_start(recorder, session, span_over(text, length));
	else
		fetch(recorder, session, span_search(span_over(text, length), "Stopped recording"));
}

static void check_call(struct recorder *recorder, struct capture_session *session)
{
	const struct attach_call *call = &recorder->call;
	if (call->state == ATTACH_FAILED ||
	    (session->early_end.code && recorder->phase != PHASE_STOPPING)) {
		recorder->failure =
			call->state == ATTACH_FAILED ? call->failure : session->early_end;
		end(recorder, session);
	} else if (call->state == ATTACH_ANSWERED && recorder->phase < PHASE_STARTING &&
		   session->attach.front) {
		/* The other call may take long, and the checks must be recent when JFR starts. */
		end_call(recorder, session, PHASE_WAITING);
	} else if (call->state == ATTACH_ANSWERED) {
		read_reply(recorder, session);
	} else if (call->state == ATTACH_PENDING &&
		   session->now_ns >= call->started_ns + REPLY_TIMEOUT_NS) {
		error_set(&recorder->failure, ERROR_TIMEOUT, "run `jdiag threaddump` to see why",
			  "the JVM did not answer a JFR command in time");
		end(recorder, session);
	}
}

/* JFR starts after the agent and the first thread dump, which show whether the JVM answers. */
static void start_when_safe(struct recorder *recorder, struct capture_session *session)
{
	if (session->early_end.code || session->is_hung) {
		error_set(&recorder->failure, ERROR_TIMEOUT, NULL, "not started, because %s",
			  session->early_end.code ? "the capture ended first"
						  : "the JVM does not answer");
		end(recorder, session);
		return;
	}
	if (!session->origin_ns || session->state == COLLECTOR_STARTING || session->attach.front) {
		recorder->phase = PHASE_WAITING;
		return;
	}
	if (recorder->phase == PHASE_WAITING) {
		recorder->phase = PHASE_CHECKING_HEAP;
		recorder->heap = heap_check_begin(HEAP_FULL | HEAP_TOO_FULL_FOR_THREAD |
						  HEAP_TOO_FULL_FOR_JFR);
	}
	if (heap_check_step(&recorder->heap, &session->target, &session->polls))
		return;
	if (jfr_preflight_check(&recorder->preflight, &session->target, recorder->heap.shortages,
				&recorder->failure) < 0)
		end(recorder, session);
	else
		submit(recorder, session, PHASE_READING_FLAGS, "VM.flags");
}

static void stop_when_due(struct recorder *recorder, struct capture_session *session)
{
	int64_t due_ns = recorder->started_ns + recorder->duration_ns;
	if (session->early_end.code == ERROR_GONE) {
		recorder->stopped_ns = session->now_ns;
		fetch(recorder, session, true); /* a JVM that exits normally has written it */
	} else if (session->now_ns < due_ns && !session->early_end.code) {
		poll_set_add_deadline(&session->polls, due_ns);
	} else if (!session->attach.front) {
		/* JFR.stop must not wait in the queue after the free space has been checked. */
		stop(recorder, session);
	}
}

static void begin(void *state, struct capture_session *session)
{
	struct recorder *recorder = state;
	recorder->duration_ns = session->request->recording ? session->request->jfr_ns : 0;
	recorder->preflight = jfr_preflight_make(&session->target, recorder->duration_ns);
	recorder->failure = session->plan.why_no_attach;
	recorder->phase = session->plan.records_jfr ? PHASE_WAITING : PHASE_DONE;
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct recorder *recorder = state;
	if (recorder->phase == PHASE_WAITING || recorder->phase == PHASE_CHECKING_HEAP)
		start_when_safe(recorder, session);
	else if (recorder->phase == PHASE_RECORDING)
		stop_when_due(recorder, session);
	else if (recorder->phase != PHASE_DONE)
		check_call(recorder, session);
	return recorder->phase == PHASE_DONE ? COLLECTOR_IDLE : COLLECTOR_RUNNING;
}

static int import_recording(struct capture_session *session, struct error *err)
{
	struct jfr_import_options options = {.is_live = true};
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		options.skipped_profiles |= (unsigned)session->model->profiles[kind].taken << kind;
	if (options.skipped_profiles & 1U << PROFILE_WALL &&
	    options.skipped_profiles & 1U << PROFILE_LOCK)
		options.skipped_profiles |= 1U << PROFILE_HOLDER;
	struct fd_source source = source_of(session->request->recording->data,
					    session->request->recording->length, -1);
	struct jfr_import *import = NULL;
	bool has_failed = jfr_import_create(session->raw, &options, &import, err) < 0 ||
			  jfr_import_add(import, &source.source, err) < 0 ||
			  jfr_import_finish(import, err) < 0;
	jfr_import_destroy(import);
	return has_failed ? error_prefix(err, "the recording was not saved") : 0;
}

static void finish(void *state, struct capture_session *session)
{
	struct recorder *recorder = state;
	if (!recorder->duration_ns)
		return;
	attach_call_end(&recorder->call);
	if (recorder->tmpdir.target)
		fd_close(&recorder->tmpdir.fd);
	struct buffer *recording = session->request->recording;
	if (recorder->failure.code || !recording->length ||
	    import_recording(session, &recorder->failure) < 0) {
		buffer_deinit(recording);
		session_add_outcome(session, COLLECTOR, OUTCOME_FAILED, &recorder->failure);
		return;
	}
	struct error warning = {0};
	if (!recorder->is_on_disk && recording->length >= NEARLY_WRAPPED_BYTES)
		error_set(
			&warning, ERROR_LIMIT, "record for less time",
			"JFR keeps only the newest 10 MiB of events, so the start may be missing");
	bool is_short = recorder->stopped_ns - recorder->started_ns < recorder->duration_ns;
	session_add_outcome(session, COLLECTOR,
			    is_short || warning.code ? OUTCOME_PARTIAL : OUTCOME_OK, &warning);
}

const struct collector jfr_collector = {.state_bytes = sizeof(struct recorder),
					.begin = begin,
					.step = step,
					.finish = finish,
					.skips_checkpoints = true};
