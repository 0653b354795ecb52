#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "collectors/kubernetes.h"
#include "core/model/jvm_condition.h"
#include "report/outcomes.h"
#include "watch/history.h"
#include "watch/watch.h"

/* A capture's duration is also the agent's lease, so the agent stops this soon if jdiag hangs. */
#define MAX_SEGMENT_NS (60 * NS_PER_SECOND)
#define MIN_SEGMENT_NS (100 * NS_PER_MS)
#define POLL_INTERVAL_NS NS_PER_SECOND
#define SAMPLING_PAUSE_NS (5 * NS_PER_SECOND) /* after another capture took over, or a failure */
#define MIN_AGENT_BACKOFF_NS (5 * NS_PER_SECOND)
#define MAX_AGENT_BACKOFF_NS (1800 * NS_PER_SECOND)
#define TAIL_THREAD_DUMPS 2

/* A heap that stays full would be walked all the time. This keeps the walks to 2% of a core. */
#define PAUSE_PER_WALK 50

/* An exit or a SIGUSR1 has no duration, so the verdict is about this much time before it. */
#define INSTANT_TRIGGER_NS (10 * NS_PER_SECOND)

/* Before warning that a trigger cannot be measured. A starting JVM lacks many values. */
#define MAX_UNKNOWN_READINGS 30

enum sampling_level {
	SAMPLING_OFF,  /* only the metrics for the triggers */
	SAMPLING_LOW,  /* the normal state */
	SAMPLING_FULL, /* the tail after a trigger: the rates of `jdiag attach`, and thread dumps */
};

/* It is reset when the JVM exits. */
struct jvm_state {
	bool is_announced;
	bool has_exited;
	bool has_reported_outcomes;
	int64_t paused_until_ns; /* no sampling before this time */
	int64_t agent_backoff_ns;
	int64_t agent_backoff_until_ns;
	int64_t no_walk_until_ns;
};

struct watch {
	struct watch_config config;
	struct triggers triggers;
	struct schedule schedule;
	struct target_tracker tracker;
	struct history history;
	struct pipeline pipeline;

	int stop_fd;
	sigset_t sigusr1;
	int64_t end_ns;
	struct jvm_state jvm;
	struct trigger_event event; /* the one that is being recorded */

	/* So that a message is not repeated every second. */
	bool has_reported_pause;
	bool has_reported_rate_limit;
	bool has_reported_unknown[TRIGGERS_MAX];
};

int watch_create(const struct watch_config *config, struct watch **created, struct error *err)
{
	struct watch *watch = *created = calloc(1, sizeof *watch);
	if (!watch)
		return error_no_memory(err);
	watch->config = *config;
	sigemptyset(&watch->sigusr1);
	sigaddset(&watch->sigusr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &watch->sigusr1, NULL);

	int64_t now_ns = clock_monotonic_ns();
	watch->end_ns = config->duration_ns ? now_ns + config->duration_ns : INT64_MAX;
	if (triggers_init(&watch->triggers, &config->triggers, err) < 0 ||
	    schedule_init(&watch->schedule, &config->schedule, now_ns, err) < 0)
		return -1;
	if (config->pipeline.push && !config->schedule.period_ns)
		return error_set(err, ERROR_USAGE, "for example: --every 1m",
				 "--push needs --every");
	if (target_tracker_init(&watch->tracker, &config->target, err) < 0)
		return -1;
	return pipeline_init(&watch->pipeline, &config->pipeline, err);
}

void watch_destroy(struct watch **watch)
{
	if (!*watch)
		return;
	target_tracker_deinit(&(*watch)->tracker);
	history_deinit(&(*watch)->history);
	pipeline_deinit(&(*watch)->pipeline);
	free(*watch);
	*watch = NULL;
}

/* Waits up to `timeout_ns` for a request to stop. */
static bool should_stop(const struct watch *watch, int64_t timeout_ns)
{
	struct pollfd stop = {.fd = watch->stop_fd, .events = POLLIN};
	return clock_monotonic_ns() >= watch->end_ns ||
	       poll(&stop, 1, (int)(timeout_ns / NS_PER_MS)) > 0;
}

static void report_trigger_problems(struct watch *watch)
{
	const struct triggers *triggers = &watch->triggers;
	if (triggers->is_rate_limited && !watch->has_reported_rate_limit)
		diagnostics_warn(
			watch->config.diag, NULL,
			"a trigger's condition is met, but no artifact is written, because "
			"--max-per-hour is reached");
	watch->has_reported_rate_limit = triggers->is_rate_limited;
	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->rows[i];
		if (trigger->unknown_readings < MAX_UNKNOWN_READINGS ||
		    watch->has_reported_unknown[i])
			continue;
		watch->has_reported_unknown[i] = true;
		diagnostics_warn(watch->config.diag, "run jdiag doctor to find the cause",
				 "the trigger %s cannot fire: jdiag cannot read %s",
				 trigger_name(trigger), trigger_data_source(trigger));
	}
}

/* Called during a capture. Returns true to end it, because a trigger has fired. */
static bool on_metrics(void *context, const struct metrics_snapshot *snapshot)
{
	struct watch *watch = context;
	pipeline_poll(&watch->pipeline);
	bool is_tail = watch->event.name != NULL;
	bool has_fired = triggers_feed(&watch->triggers, snapshot, clock_monotonic_ns(),
				       is_tail ? NULL : &watch->event);
	report_trigger_problems(watch);
	if (has_fired || is_tail || sigtimedwait(&watch->sigusr1, NULL, &(struct timespec){0}) < 0)
		return has_fired;
	watch->event = (struct trigger_event){"signal", .met_for_ns = INSTANT_TRIGGER_NS};
	return true;
}

/* --walk once and --walk twice apply to the tail after a trigger. */
static enum heap_walk_mode choose_heap_walk(const struct watch *watch, enum sampling_level level)
{
	enum heap_walk_mode asked = watch->config.request.heap_walk;
	if (level == SAMPLING_FULL || asked == HEAP_WALK_NEVER)
		return asked;
	return level == SAMPLING_LOW && clock_monotonic_ns() >= watch->jvm.no_walk_until_ns
		       ? HEAP_WALK_IF_SUSPECT
		       : HEAP_WALK_NEVER;
}

static struct collect_request make_request(struct watch *watch, enum sampling_level level,
					   int64_t duration_ns)
{
	struct collect_request request = watch->config.request;
	request.mode = CAPTURE_WATCH;
	request.pid = watch->tracker.pid;
	request.duration_ns = MAX(duration_ns, MIN_SEGMENT_NS);
	request.dumps = level == SAMPLING_FULL && request.dumps ? TAIL_THREAD_DUMPS : 0;
	request.poll_interval_ns = level == SAMPLING_FULL ? 0 : POLL_INTERVAL_NS;
	if (!request.no_agent && level != SAMPLING_FULL &&
	    clock_monotonic_ns() < watch->jvm.agent_backoff_until_ns) {
		request.no_agent = true;
		request.no_agent_reason =
			"it could not be used earlier; the watch tries again later";
	}
	request.heap_walk = choose_heap_walk(watch, level);
	request.shares_memory = kubernetes_is_pod();
	request.stop_fd = watch->stop_fd;
	request.on_metrics = on_metrics;
	request.context = watch;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		struct profile_request *profile = &request.profiles[kind];
		bool is_wanted = profile->duration_ns && level != SAMPLING_OFF &&
				 !profile_kinds[kind].depends_on_gc;
		profile->duration_ns = is_wanted ? request.duration_ns : 0;
		if (level == SAMPLING_FULL)
			profile->interval = 0;
		else if (!profile->interval)
			profile->interval =
				MAX(profile_kinds[kind].watch_interval, profile->least_interval);
	}
	return request;
}

static void update_agent_backoff(struct jvm_state *jvm, bool was_agent_used, int64_t now_ns)
{
	int64_t doubled_ns =
		MIN(MAX(2 * jvm->agent_backoff_ns, MIN_AGENT_BACKOFF_NS), MAX_AGENT_BACKOFF_NS);
	jvm->agent_backoff_ns = was_agent_used ? 0 : doubled_ns;
	jvm->agent_backoff_until_ns = now_ns + jvm->agent_backoff_ns;
}

static void pause_sampling(struct watch *watch, const char *reason)
{
	if (!watch->has_reported_pause)
		diagnostics_notice(watch->config.diag,
				   "jdiag: %s; sampling is paused, and will resume automatically",
				   reason);
	watch->has_reported_pause = true;
	watch->jvm.paused_until_ns = clock_monotonic_ns() + SAMPLING_PAUSE_NS;
}

/* Returns -1 if the error ends the watch, which it does only before the first capture. */
static int handle_capture_error(struct watch *watch, const struct error *err)
{
	bool may_wait_for_jvm = !watch->tracker.is_pid_selector && err->code == ERROR_GONE;
	if (err->code == ERROR_BUSY)
		pause_sampling(watch, "another capture of this JVM is running");
	else if (!watch->tracker.last_seen_ns && !may_wait_for_jvm)
		return -1;
	else if (err->code == ERROR_GONE || err->code == ERROR_UNSUPPORTED)
		watch->jvm.has_exited = true; /* an exiting process does not look like a JVM */
	else if (!should_stop(watch, POLL_INTERVAL_NS))
		pause_sampling(watch, err->message);
	return 0;
}

/* Runs one capture. It goes into the history; but with SAMPLING_OFF, it stays in `raw`. */
static int capture_segment(struct watch *watch, enum sampling_level level, int64_t duration_ns,
			   struct raw_capture *raw, struct error *err)
{
	const struct collect_request request = make_request(watch, level, duration_ns);
	if (collect_run(&request, raw, err) < 0) {
		raw_capture_deinit(raw);
		raw_capture_init(raw);
		return handle_capture_error(watch, err);
	}
	int64_t now_ns = clock_monotonic_ns();
	const struct model *model = &raw->model;
	target_tracker_update(&watch->tracker, model, now_ns);
	watch->jvm.has_exited = model_jvm_condition(model) == JVM_CONDITION_EXITED;
	if (level == SAMPLING_OFF)
		return 0;

	int64_t walked_ns = model->profiles[PROFILE_RETAINED].duration_ns +
			    model->profiles[PROFILE_RETAINED_BEFORE].duration_ns;
	if (walked_ns)
		watch->jvm.no_walk_until_ns = now_ns + PAUSE_PER_WALK * walked_ns;
	watch->has_reported_pause = false;
	if (!request.no_agent)
		update_agent_backoff(&watch->jvm, model->level == LEVEL_AGENT, now_ns);
	bool was_preempted = model->duration_ns < request.duration_ns && !watch->event.name &&
			     !watch->jvm.has_exited && !should_stop(watch, 0);
	if (was_preempted)
		watch->jvm.paused_until_ns = now_ns + SAMPLING_PAUSE_NS;
	if (!watch->jvm.has_exited && !watch->jvm.has_reported_outcomes)
		outcomes_report(model, OUTCOME_FAILED, watch->config.diag);
	watch->jvm.has_reported_outcomes = true;
	history_add(&watch->history, raw, now_ns, watch->schedule.period_ns > 0);
	return 0;
}

/* Saves the history and the tail. If there are no samples at all, it saves `metrics_only`. */
static int save_incident(struct watch *watch, int64_t fired_ns, int64_t tail_ns,
			 struct raw_capture *metrics_only, struct error *err)
{
	int64_t since_ns = fired_ns - watch->config.history_ns;
	history_trim(&watch->history, since_ns);
	if (!watch->history.count && *metrics_only->model.id)
		history_add(&watch->history, metrics_only, fired_ns, false);

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	/* Added before the merge, so that it replaces the last segment's own "capture" outcome. */
	if (watch->jvm.has_exited)
		model_add_outcome(
			model, "capture", OUTCOME_PARTIAL, "the JVM exited",
			"check the JVM's own output, and whether the OOM killer ended it");
	int segments = history_merge_since(&watch->history, since_ns, &raw, err);
	if (segments <= 0)
		return segments;

	const struct trigger_event *event = &watch->event;
	int64_t at_ns = MAX(model->duration_ns - tail_ns, 0);
	if (watch->jvm.has_exited)
		model_set_jvm_condition(model, JVM_CONDITION_EXITED);
	model_set_text(model, FACT_TRIGGER, event->name);
	model_set_text(model, FACT_TRIGGER_CONDITION, event->condition);
	model_set_number(model, FACT_TRIGGER_SINCE_NS, MAX(at_ns - event->met_for_ns, 0));
	model_set_number(model, FACT_TRIGGER_AT_NS, at_ns);
	return pipeline_save(&watch->pipeline, &raw, WATCH_INCIDENT, err);
}

/* Saves the pending segments, if there are any. */
static int save_profile(struct watch *watch, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	int segments = history_merge_pending(&watch->history, &raw, err);
	if (segments <= 0)
		return segments;
	model_set_text(&raw.model, FACT_TRIGGER, "schedule");
	return pipeline_save(&watch->pipeline, &raw, WATCH_PROFILE, err);
}

static int handle_trigger(struct watch *watch, struct raw_capture *metrics_only, struct error *err)
{
	int64_t fired_ns = clock_monotonic_ns(), tail_ns = 0;
	int64_t wanted_ns = MIN(watch->config.tail_ns, watch->end_ns - fired_ns);
	if (wanted_ns > 0 && !watch->jvm.has_exited && !should_stop(watch, 0)) {
		AUTO_RAW_CAPTURE struct raw_capture tail;
		raw_capture_init(&tail);
		if (capture_segment(watch, SAMPLING_FULL, wanted_ns, &tail, err) < 0)
			return -1;
		const struct segment *newest = history_newest(&watch->history);
		if (newest && newest->ended_ns > fired_ns)
			tail_ns = newest->raw.model.duration_ns;
	}
	return save_incident(watch, fired_ns, tail_ns, metrics_only, err);
}

static int handle_exit(struct watch *watch, struct raw_capture *metrics_only, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	diagnostics_notice(watch->config.diag,
			   "jdiag: JVM %d has exited; waiting for a new JVM with the same user and "
			   "main class",
			   watch->tracker.pid);
	/* If another trigger has just fired, its artifact already covers the exit. */
	if (triggers_feed_exit(&watch->triggers, now_ns) && !watch->event.name) {
		watch->event = (struct trigger_event){"exit", .met_for_ns = INSTANT_TRIGGER_NS};
		if (save_incident(watch, now_ns, 0, metrics_only, err) < 0)
			return -1;
	}
	int result = save_profile(watch, err);
	history_deinit(&watch->history);
	watch->tracker.pid = 0;
	watch->jvm = (struct jvm_state){0};
	return result;
}

static int announce_jvm(struct watch *watch, struct error *err)
{
	if (watch->jvm.is_announced)
		return 0;
	watch->jvm.is_announced = true;
	const struct diagnostics *diag = watch->config.diag;
	diagnostics_notice(diag, "Watching JVM %d. Artifacts are written to %s", watch->tracker.pid,
			   watch->pipeline.dir.path);
	AUTO_BUFFER struct buffer conditions = {0};
	triggers_append_conditions(&watch->triggers, &conditions);
	diagnostics_notice(diag, "Triggers: %s. To write an artifact now: kill -USR1 %d",
			   conditions.length ? buffer_text(&conditions) : "none", getpid());
	return pipeline_begin_jvm(&watch->pipeline, watch->tracker.pid, err);
}

/* Captures until sampling starts or ends, a trigger fires, or the segment is full. */
static int capture_next_segment(struct watch *watch, struct raw_capture *raw, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	int64_t sampling_start_ns =
		MAX(watch->schedule.sampling_start_ns, watch->jvm.paused_until_ns);
	int64_t until_ns = MIN(watch->end_ns, watch->schedule.due_ns);
	bool is_sampling = sampling_start_ns <= now_ns;
	if (!is_sampling)
		until_ns = MIN(until_ns, sampling_start_ns);

	/* A segment may be slightly longer than the maximum, so that no tiny one is left over. */
	int64_t duration_ns = until_ns - now_ns;
	if (duration_ns > MAX_SEGMENT_NS + POLL_INTERVAL_NS)
		duration_ns = MAX_SEGMENT_NS;
	return capture_segment(watch, is_sampling ? SAMPLING_LOW : SAMPLING_OFF, duration_ns, raw,
			       err);
}

static int step_with_jvm(struct watch *watch, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	watch->event.name = NULL;
	if (announce_jvm(watch, err) < 0 || capture_next_segment(watch, &raw, err) < 0)
		return -1;
	if (watch->event.name && handle_trigger(watch, &raw, err) < 0)
		return -1;
	if (watch->jvm.has_exited && handle_exit(watch, &raw, err) < 0)
		return -1;
	int64_t now_ns = clock_monotonic_ns();
	if (schedule_advance(&watch->schedule, now_ns) && save_profile(watch, err) < 0)
		return -1;
	history_trim(&watch->history, now_ns - watch->config.history_ns);
	return 0;
}

static int step_without_jvm(struct watch *watch, struct error *err)
{
	if (should_stop(watch, POLL_INTERVAL_NS))
		return 0;
	int result = target_tracker_search(&watch->tracker, err);
	schedule_advance(&watch->schedule, clock_monotonic_ns());
	return result;
}

int watch_loop(struct watch *watch, int stop_fd, bool *is_complete, struct error *err)
{
	watch->stop_fd = stop_fd;
	if (!watch->tracker.pid)
		diagnostics_notice(watch->config.diag,
				   "jdiag: no JVM found yet; waiting for it to start");
	while (!should_stop(watch, 0)) {
		pipeline_poll(&watch->pipeline);
		if (pipeline_clean_if_due(&watch->pipeline, err) < 0 ||
		    (watch->tracker.pid ? step_with_jvm(watch, err)
					: step_without_jvm(watch, err)) < 0)
			return -1;
		malloc_trim(0); /* give the memory of dropped segments back to the JVM's pod */
	}
	if (save_profile(watch, err) < 0 || pipeline_clean_if_due(&watch->pipeline, err) < 0)
		return -1;
	*is_complete = pipeline_finish(&watch->pipeline);
	return 0;
}
