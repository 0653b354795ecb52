/*
 * Alone, the recording stays in JFR's memory until it is stopped, and goes from there straight to
 * our file: the repository is not used, and so no JVM-wide setting is changed.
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

#define ANSWER_PATIENCE_NS (20 * NS_PER_SECOND)
#define GRACE_SECONDS 10 /* after which it ends by itself, if nobody has stopped it */

enum phase {
	PHASE_DONE,
	PHASE_WAITING,
	PHASE_READING_FLAGS,
	PHASE_MEASURING, /* the metaspace, which JFR's classes need */
	PHASE_CHECKING,	 /* for other recordings */
	PHASE_LOCATING,	 /* their repository */
	PHASE_STARTING,
	PHASE_RECORDING,
	PHASE_STOPPING,
};

struct recorder {
	enum phase phase;
	int64_t duration_ns;
	struct provisions provisions;
	struct scratch scratch;
	struct metaspace_limits limits;
	bool is_on_disk;
	bool may_be_running;
	int64_t until_ns; /* of the call, or of the recording */
	int64_t started_ns, stopped_ns;
	struct error failure;
};

PRINTF_LIKE(4)
static void call(struct recorder *recorder, struct run *run, enum phase phase, const char *format,
		 ...)
{
	char command[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(command, sizeof command, format, arguments);
	va_end(arguments);
	attach_end(&run->attach);
	attach_begin(&run->attach, "jcmd", command, "", "");
	run->jfr_is_calling = true;
	recorder->phase = phase;
	recorder->until_ns = run->now_ns + ANSWER_PATIENCE_NS;
	waiting_until(&run->waiting, run->now_ns);
}

static void hang_up(struct recorder *recorder, struct run *run, enum phase phase)
{
	if (run->jfr_is_calling)
		attach_end(&run->attach);
	run->jfr_is_calling = false;
	recorder->phase = phase;
	waiting_until(&run->waiting, run->now_ns);
}

/* The room of a recording that may still run is for the envoy to clear, after its will. */
static void end(struct recorder *recorder, struct run *run)
{
	hang_up(recorder, run, PHASE_DONE);
	if (recorder->may_be_running)
		return;
	envoy_ask(&run->target.envoy, ENVOY_WILL, "");
	scratch_clear(&recorder->scratch);
}

static void start(struct recorder *recorder, struct run *run)
{
	if (provisions_furnish(&recorder->provisions, &run->target, SETTINGS_FILE,
			       &recorder->scratch, &recorder->failure) < 0) {
		end(recorder, run);
		return;
	}
	char will[64];
	snprintf(will, sizeof will, "JFR.stop name=jdiag-%s filename=/dev/null", run->model->id);
	envoy_ask(&run->target.envoy, ENVOY_WILL, will);
	recorder->may_be_running = true;
	const char *room = recorder->scratch.path;
	call(recorder, run, PHASE_STARTING,
	     "JFR.start name=jdiag-%s settings=%s/" SETTINGS_FILE " filename=%s/" RECORDING_FILE
	     " disk=%s duration=%" PRId64 "s maxsize=%" PRId64,
	     run->model->id, room, room, recorder->is_on_disk ? "true" : "false",
	     recorder->duration_ns / NS_PER_SECOND + GRACE_SECONDS,
	     recorder->provisions.file_bytes / 2);
}

static void read_flags(struct recorder *recorder, struct run *run, const char *reply)
{
	recorder->limits = metaspace_read_limits(reply);
	if (recorder->limits.all_bytes || recorder->limits.class_bytes)
		call(recorder, run, PHASE_MEASURING, "%s", metaspace_command(&run->target));
	else
		call(recorder, run, PHASE_CHECKING, "JFR.check");
}

static void read_metaspace(struct recorder *recorder, struct run *run, const char *reply)
{
	if (metaspace_check_room(recorder->limits, reply, &recorder->failure) < 0)
		end(recorder, run);
	else
		call(recorder, run, PHASE_CHECKING, "JFR.check");
}

static void read_check(struct recorder *recorder, struct run *run, struct span reply)
{
	if (run->attach.status ||
	    !(span_search(reply, "ecording") && !span_search(reply, "Unknown diagnostic"))) {
		error_set(&recorder->failure, ERROR_UNSUPPORTED,
			  "JFR needs OpenJDK 8u262 or later, with the module jdk.jfr and without "
			  "-XX:-FlightRecorder",
			  "this JVM has no Flight Recorder that can be started");
		end(recorder, run);
	} else if (span_search(reply, "(running)")) {
		call(recorder, run, PHASE_LOCATING, "JFR.configure");
	} else {
		start(recorder, run);
	}
}

/* Beside a recording in memory, stopping ours would take that one's events out of the buffers. */
static void read_repository(struct recorder *recorder, struct run *run, struct span reply)
{
	char folder[PATH_MAX] = "";
	while (!span_is_empty(reply)) {
		struct span line = span_take_until(&reply, '\n');
		if (span_take(&line, "Repository path: /"))
			snprintf(folder, sizeof folder, "/%.*s", (int)span_length(line), line.at);
	}
	recorder->is_on_disk = *folder && envoy_ask(&run->target.envoy, ENVOY_FIND_DESCRIPTOR,
						    strrchr(folder, '/')) >= 0;
	if (!recorder->is_on_disk)
		error_set(&recorder->failure, ERROR_BUSY,
			  "wait for it to end; jcmd PID JFR.check lists it",
			  "not started: another recording runs in memory alone, and would lose "
			  "events to ours");
	else
		provisions_check_space(&recorder->provisions, &run->target, folder,
				       "JFR's repository", &recorder->failure);
	(recorder->failure.code ? end : start)(recorder, run);
}

static void read_start(struct recorder *recorder, struct run *run, struct span reply)
{
	if (run->attach.status || !span_search(reply, "Started recording")) {
		recorder->may_be_running = false;
		error_set(&recorder->failure, ERROR_SYSTEM, "jcmd PID JFR.start shows its reason",
			  "the JVM would not start a recording");
		end(recorder, run);
		return;
	}
	run_reach(run, LEVEL_ATTACH);
	recorder->started_ns = run->now_ns;
	recorder->until_ns = run->now_ns + recorder->duration_ns;
	hang_up(recorder, run, PHASE_RECORDING);
}

/* After a stop that failed, as it can on a full heap, the envoy tries again when jdiag ends. */
static void fetch(struct recorder *recorder, struct run *run, bool has_stopped)
{
	struct buffer *recording = run->request->recording;
	AUTO_FD int fd = envoy_fetch(&run->target.envoy, ENVOY_ROOM_TAKE, RECORDING_FILE);
	if (fd >= 0 && buffer_read_all(recording, fd, RECORDING_MAX_BYTES, &recorder->failure) < 0)
		error_prefix(&recorder->failure, "the recording");
	else if (!recording->length && !recorder->failure.code)
		error_set(&recorder->failure, ERROR_SYSTEM, NULL,
			  "the JVM did not %s its recording", has_stopped ? "write" : "stop");
	recorder->may_be_running = !has_stopped && !recording->length;
	end(recorder, run);
}

static void stop(struct recorder *recorder, struct run *run)
{
	recorder->stopped_ns = run->now_ns;
	if (scratch_space(&run->target, recorder->scratch.path).free_bytes >=
	    recorder->provisions.file_bytes) {
		call(recorder, run, PHASE_STOPPING, "JFR.stop name=jdiag-%s", run->model->id);
		return;
	}
	error_set(&recorder->failure, ERROR_LIMIT, "see what fills the JVM's /dev/shm or /tmp",
		  "the recording was discarded, as the space for it ran out meanwhile");
	call(recorder, run, PHASE_STOPPING, "JFR.stop name=jdiag-%s filename=/dev/null",
	     run->model->id);
}

static void follow_call(struct recorder *recorder, struct run *run)
{
	enum attach_state state = attach_poll(&run->attach, &run->waiting);
	if (state == ATTACH_FAILED || (run->cut.code && recorder->phase != PHASE_STOPPING)) {
		recorder->failure = state == ATTACH_FAILED ? run->attach.failure : run->cut;
		end(recorder, run);
	} else if (state == ATTACH_PENDING && run->now_ns >= recorder->until_ns) {
		error_set(&recorder->failure, ERROR_TIMEOUT,
			  "`jdiag threaddump` says what holds it up",
			  "the JVM did not answer about the recording in time");
		end(recorder, run);
	}
	if (state != ATTACH_ANSWERED || recorder->phase == PHASE_DONE)
		return;
	size_t length;
	const char *text = attach_reply(&run->attach, &length);
	if (recorder->phase == PHASE_READING_FLAGS)
		read_flags(recorder, run, text);
	else if (recorder->phase == PHASE_MEASURING)
		read_metaspace(recorder, run, text);
	else if (recorder->phase == PHASE_CHECKING)
		read_check(recorder, run, span_over(text, length));
	else if (recorder->phase == PHASE_LOCATING)
		read_repository(recorder, run, span_over(text, length));
	else if (recorder->phase == PHASE_STARTING)
		read_start(recorder, run, span_over(text, length));
	else
		fetch(recorder, run, span_search(span_over(text, length), "Stopped recording"));
}

/* It comes after the agent and the first dump, which show whether the JVM is stalled. */
static void await_turn(struct recorder *recorder, struct run *run)
{
	if (run->cut.code || run->is_stalled) {
		error_set(&recorder->failure, ERROR_TIMEOUT, NULL, "not started, as %s",
			  run->cut.code ? "the capture ended first" : "the JVM does not answer");
		end(recorder, run);
	} else if (run->origin_ns && run->agent != AGENT_COMING &&
		   (run->has_tried_a_dump || run->dumps_finished) &&
		   run->attach.state == ATTACH_IDLE) {
		if (provisions_check(&recorder->provisions, &run->target, &recorder->failure) < 0)
			end(recorder, run);
		else
			call(recorder, run, PHASE_READING_FLAGS, "VM.flags");
	}
}

static void begin(void *state, struct run *run)
{
	struct recorder *recorder = state;
	recorder->duration_ns = run->request->recording ? run->request->jfr_ns : 0;
	recorder->provisions = provisions_for(&run->target, recorder->duration_ns);
	recorder->failure = run->plan.attach_obstacle;
	run->jfr_stands_in = recorder->duration_ns && !recorder->failure.code;
	recorder->phase = run->jfr_stands_in ? PHASE_WAITING : PHASE_DONE;
}

static bool step(void *state, struct run *run)
{
	struct recorder *recorder = state;
	if (recorder->phase == PHASE_WAITING) {
		await_turn(recorder, run);
	} else if (recorder->phase == PHASE_RECORDING && run->cut.code == ERROR_GONE) {
		recorder->stopped_ns = run->now_ns;
		fetch(recorder, run, true); /* a JVM that exits in good order has written it */
	} else if (recorder->phase == PHASE_RECORDING) {
		if (run->now_ns < recorder->until_ns && !run->cut.code)
			waiting_until(&run->waiting, recorder->until_ns);
		else if (run->attach.state == ATTACH_IDLE)
			stop(recorder, run);
	} else if (recorder->phase != PHASE_DONE) {
		follow_call(recorder, run);
	}
	return recorder->phase != PHASE_DONE;
}

static int import_recording(struct run *run, struct error *err)
{
	struct jfr_wish wish = {.is_live = true};
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		wish.unwanted |= (unsigned)run->model->profiles[kind].taken << kind;
	if (wish.unwanted & 1U << PROFILE_WALL && wish.unwanted & 1U << PROFILE_LOCK)
		wish.unwanted |= 1U << PROFILE_HOLDER;
	struct fd_source source =
		source_of(run->request->recording->data, run->request->recording->length, -1);
	struct jfr_import *import = NULL;
	bool has_failed = jfr_import_create(run->raw, &wish, &import, err) < 0 ||
			  jfr_import_add(import, &source.source, err) < 0 ||
			  jfr_import_finish(import, err) < 0;
	jfr_import_destroy(import);
	return has_failed ? error_prefix(err, "withheld") : 0;
}

static void finish(void *state, struct run *run)
{
	struct recorder *recorder = state;
	if (!recorder->duration_ns)
		return;
	if (recorder->scratch.target)
		fd_close(&recorder->scratch.fd);
	struct buffer *recording = run->request->recording;
	if (recorder->failure.code || !recording->length ||
	    import_recording(run, &recorder->failure) < 0) {
		buffer_deinit(recording);
		run_add_outcome(run, COLLECTOR, OUTCOME_FAILED, &recorder->failure);
		return;
	}
	struct error remark = {0};
	if (!recorder->is_on_disk && recording->length >= NEARLY_WRAPPED_BYTES)
		error_set(
			&remark, ERROR_LIMIT, "record for less time",
			"JFR keeps only the newest 10 MiB of events, so the start may be missing");
	bool is_short = recorder->stopped_ns - recorder->started_ns < recorder->duration_ns;
	run_add_outcome(run, COLLECTOR, is_short || remark.code ? OUTCOME_PARTIAL : OUTCOME_OK,
			&remark);
}

const struct collector jfr_collector = {sizeof(struct recorder), begin, step, finish};
