/*
 * jdiag watch: one capture after another, each a minute at most. That is the agent's lease, so it
 * stops by itself whatever becomes of jdiag.
 */
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "cli/capture.h"
#include "cli/request.h"
#include "cli/signals.h"
#include "collectors/kubernetes.h"
#include "watch/artifact_writer.h"
#include "watch/history.h"
#include "watch/schedule.h"
#include "watch/target_tracker.h"
#include "watch/triggers.h"

#define SEGMENT_NS (60 * NS_PER_SECOND)
#define LEAST_SEGMENT_NS (100 * NS_PER_MS)
#define PACE_NS NS_PER_SECOND
#define GIVE_WAY_NS (5 * NS_PER_SECOND)
#define LAST_MOMENTS_NS (10 * NS_PER_SECOND) /* what the verdict on an exit or a signal is of */
#define LONGEST_AGENT_REST_NS (1800 * NS_PER_SECOND)
#define TAIL_DUMPS 2
#define BLIND_PULSES 30 /* a JVM that is starting shows little for a while */

enum sampling_level {
	LOOK_AT_COUNTERS,
	LOOK_AT_SAMPLES,
	LOOK_CLOSELY,
};

struct watch {
	struct invocation *invocation;
	struct triggers triggers;
	struct schedule schedule;
	struct target_tracker tracker;
	struct history history;
	struct artifact_writer writer;

	int stop_fd;
	sigset_t by_hand; /* SIGUSR1, which is blocked and asked for */
	int64_t end_ns;
	int64_t gives_way_until_ns;
	int64_t agent_rests_until_ns, agent_rest_ns;
	struct firing firing;
	int announced_pid;
	bool has_jvm_gone;

	/* What is not said over and over. */
	bool told_gap, told_cap, told_outcomes, told_blind[TRIGGERS_MAX];
};

static void watch_deinit(struct watch *watch)
{
	target_tracker_deinit(&watch->tracker);
	history_deinit(&watch->history);
	artifact_writer_deinit(&watch->writer);
}

static bool is_over(const struct watch *watch, int patience_ms)
{
	return clock_monotonic_ns() >= watch->end_ns ||
	       poll(&(struct pollfd){.fd = watch->stop_fd, .events = POLLIN}, 1, patience_ms) > 0;
}

static void tell_of_triggers(struct watch *watch)
{
	const struct triggers *triggers = &watch->triggers;
	struct console *console = watch->invocation->console;
	if (triggers->is_capped && !watch->told_cap)
		diagnostics_warn(&console->diag, NULL,
				 "a trigger is met, but --max-per-hour is used up");
	watch->told_cap = triggers->is_capped;
	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->rows[i];
		if (trigger->blind_pulses < BLIND_PULSES || watch->told_blind[i])
			continue;
		watch->told_blind[i] = true;
		diagnostics_warn(&console->diag, "jdiag doctor says what stands in the way",
				 "the trigger %s cannot fire without %s", trigger_name(trigger),
				 trigger_need(trigger));
	}
}

static bool on_pulse(void *context, const struct metrics_snapshot *snapshot)
{
	struct watch *watch = context;
	artifact_writer_tend_children(&watch->writer);
	struct firing *firing = watch->firing.name ? NULL : &watch->firing;
	bool fires = triggers_feed(&watch->triggers, snapshot, clock_monotonic_ns(), firing);
	tell_of_triggers(watch);
	if (fires || !firing || sigtimedwait(&watch->by_hand, NULL, &(struct timespec){0}) < 0)
		return fires;
	*firing = (struct firing){"signal", .lasted_ns = LAST_MOMENTS_NS};
	return true;
}

static struct collect_request request_for(struct watch *watch, enum sampling_level level,
					  int64_t duration_ns)
{
	struct collect_request request =
		request_from_options(watch->invocation->options, &watch->invocation->policy, NULL);
	request.pid = watch->tracker.pid;
	request.duration_ns = MAX(duration_ns, LEAST_SEGMENT_NS);
	request.dumps = level == LOOK_CLOSELY && request.dumps ? TAIL_DUMPS : 0;
	request.poll_interval_ns = level == LOOK_CLOSELY ? 0 : PACE_NS;
	request.no_agent |=
		level != LOOK_CLOSELY && clock_monotonic_ns() < watch->agent_rests_until_ns;
	request.shares_memory = kubernetes_is_pod();
	request.stop_fd = watch->stop_fd;
	request.mode = CAPTURE_WATCH;
	request.on_metrics = on_pulse;
	request.context = watch;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		struct profile_request *signal = &request.profiles[kind];
		bool is_wanted = signal->duration_ns && level != LOOK_AT_COUNTERS &&
				 !profile_kinds[kind].depends_on_gc;
		signal->duration_ns = is_wanted ? request.duration_ns : 0;
		if (level == LOOK_CLOSELY)
			signal->interval = 0;
		else if (!signal->interval)
			signal->interval =
				MAX(profile_kinds[kind].watch_interval, signal->least_interval);
	}
	return request;
}

/* Why there are fewer samples than there might be. */
static void tell_outcomes(struct watch *watch, const struct model *model)
{
	const struct outcome *outcome;
	for (uint32_t i = 0; !watch->told_outcomes && (outcome = table_row(&model->outcomes, i));
	     i++)
		if (outcome->status == OUTCOME_FAILED)
			diagnostics_warn(&watch->invocation->console->diag,
					 model_text(model, outcome->next), "%s: %s",
					 model_text(model, outcome->collector),
					 model_text(model, outcome->message));
	watch->told_outcomes = true;
}

/* A JVM that does not take the agent is asked ever less often. */
static void follow_agent(struct watch *watch, const struct model *model, int64_t now_ns)
{
	int64_t longer_ns = MIN(MAX(2 * watch->agent_rest_ns, GIVE_WAY_NS), LONGEST_AGENT_REST_NS);
	watch->agent_rest_ns = model->level == LEVEL_AGENT ? 0 : longer_ns;
	watch->agent_rests_until_ns = now_ns + watch->agent_rest_ns;
}

static void give_way(struct watch *watch, const char *why)
{
	if (!watch->told_gap)
		diagnostics_notice(&watch->invocation->console->diag,
				   "jdiag: %s; sampling goes on afterwards", why);
	watch->told_gap = true;
	watch->gives_way_until_ns = clock_monotonic_ns() + GIVE_WAY_NS;
}

/* Adds what has samples to the window, and leaves the rest in `raw`. Few failures end a watch. */
static int take_segment(struct watch *watch, enum sampling_level level, int64_t duration_ns,
			struct raw_capture *raw, struct error *err)
{
	const struct collect_request request = request_for(watch, level, duration_ns);
	if (collect_run(&request, raw, err) < 0) {
		raw_capture_deinit(raw);
		raw_capture_init(raw);
		if (err->code == ERROR_BUSY)
			give_way(watch, "another capture of this JVM is running");
		else if (!watch->tracker.seen_ns &&
			 !(watch->tracker.is_named && err->code == ERROR_GONE))
			return -1;
		else if (err->code == ERROR_GONE || err->code == ERROR_UNSUPPORTED)
			watch->has_jvm_gone = true; /* an ending process is no JVM any more */
		else if (!is_over(watch, (int)(PACE_NS / NS_PER_MS)))
			give_way(watch, err->message);
		return 0;
	}
	int64_t now_ns = clock_monotonic_ns();
	target_tracker_note(&watch->tracker, &raw->model, now_ns);
	watch->has_jvm_gone = strcmp(model_fact_text(&raw->model, FACT_CONDITION), "exited") == 0;
	if (level == LOOK_AT_COUNTERS)
		return 0;
	watch->told_gap = false;
	if (!request.no_agent)
		follow_agent(watch, &raw->model, now_ns);
	if (raw->model.duration_ns < request.duration_ns && !watch->firing.name &&
	    !watch->has_jvm_gone && !is_over(watch, 0))
		watch->gives_way_until_ns = now_ns + GIVE_WAY_NS;
	if (!watch->has_jvm_gone)
		tell_outcomes(watch, &raw->model);
	history_add(&watch->history, raw, now_ns, watch->schedule.period_ns > 0);
	return 0;
}

/* `unsampled` serves if the window has nothing. */
static int keep_incident(struct watch *watch, int64_t fired_ns, int64_t tail_ns,
			 struct raw_capture *unsampled, struct error *err)
{
	int64_t since_ns = fired_ns - watch->invocation->options->window_ns;
	history_trim(&watch->history, since_ns);
	if (!watch->history.count && *unsampled->model.id)
		history_add(&watch->history, unsampled, fired_ns, false);

	/* This stands in for what the last segment says of itself. */
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	if (watch->has_jvm_gone)
		model_add_outcome(model, "capture", OUTCOME_PARTIAL, "the JVM exited",
				  "see its own output, and whether it was killed for memory");
	int merged = history_merge_since(&watch->history, since_ns, &raw, err);
	if (merged <= 0)
		return merged;
	int64_t at_ns = MAX(model->duration_ns - tail_ns, 0);
	model_set_text(model, FACT_CONDITION, watch->has_jvm_gone ? "exited" : NULL);
	model_set_text(model, FACT_TRIGGER, watch->firing.name);
	model_set_text(model, FACT_TRIGGER_CONDITION, watch->firing.condition);
	model_set_number(model, FACT_TRIGGER_SINCE_NS, MAX(at_ns - watch->firing.lasted_ns, 0));
	model_set_number(model, FACT_TRIGGER_AT_NS, at_ns);
	return artifact_writer_keep(&watch->writer, &raw, false, err);
}

static int keep_profile(struct watch *watch, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	int merged = history_merge_pending(&watch->history, &raw, err);
	if (merged <= 0)
		return merged;
	model_set_text(&raw.model, FACT_TRIGGER, "schedule");
	return artifact_writer_keep(&watch->writer, &raw, true, err);
}

static int answer_firing(struct watch *watch, struct raw_capture *unsampled, struct error *err)
{
	int64_t fired_ns = clock_monotonic_ns(), tail_ns = 0;
	int64_t asked_ns = MIN(watch->invocation->options->tail_ns, watch->end_ns - fired_ns);
	if (asked_ns > 0 && !watch->has_jvm_gone && !is_over(watch, 0)) {
		AUTO_RAW_CAPTURE struct raw_capture tail;
		raw_capture_init(&tail);
		if (take_segment(watch, LOOK_CLOSELY, asked_ns, &tail, err) < 0)
			return -1;
		const struct history *history = &watch->history;
		const struct segment *last =
			history->count ? history->segments[history->count - 1] : NULL;
		tail_ns = last && last->ended_ns > fired_ns ? last->raw.model.duration_ns : 0;
	}
	return keep_incident(watch, fired_ns, tail_ns, unsampled, err);
}

static int part_with_jvm(struct watch *watch, struct raw_capture *unsampled, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	diagnostics_notice(
		&watch->invocation->console->diag,
		"jdiag: JVM %d has exited; waiting for another of its user and main class",
		watch->tracker.pid);
	if (triggers_feed_exit(&watch->triggers, now_ns) && !watch->firing.name) {
		watch->firing = (struct firing){"exit", .lasted_ns = LAST_MOMENTS_NS};
		if (keep_incident(watch, now_ns, 0, unsampled, err) < 0)
			return -1;
	}
	int result = keep_profile(watch, err);
	history_deinit(&watch->history);
	watch->tracker.pid = watch->announced_pid = 0;
	watch->gives_way_until_ns = watch->agent_rests_until_ns = watch->agent_rest_ns = 0;
	watch->has_jvm_gone = watch->told_outcomes = false;
	return result;
}

static int announce(struct watch *watch, struct error *err)
{
	int pid = watch->tracker.pid;
	if (watch->announced_pid == pid)
		return 0;
	watch->announced_pid = pid;
	diagnostics_notice(&watch->invocation->console->diag,
			   "Watching JVM %d, into %s. For an artifact now: kill -USR1 %d", pid,
			   watch->writer.dir.path, getpid());
	return seal_record_begin(&watch->writer.seal, &watch->invocation->audit, pid, "watch", err);
}

static int take_turn(struct watch *watch, struct error *err)
{
	int64_t now_ns = clock_monotonic_ns();
	int64_t from_ns = MAX(watch->schedule.from_ns, watch->gives_way_until_ns);
	int64_t left_ns = MIN(MIN(watch->end_ns, watch->schedule.due_ns),
			      from_ns > now_ns ? from_ns : INT64_MAX) -
			  now_ns;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	watch->firing.name = NULL;
	if (announce(watch, err) < 0 ||
	    take_segment(watch, from_ns > now_ns ? LOOK_AT_COUNTERS : LOOK_AT_SAMPLES,
			 left_ns > SEGMENT_NS + PACE_NS ? SEGMENT_NS : left_ns, &raw, err) < 0 ||
	    (watch->firing.name && answer_firing(watch, &raw, err) < 0) ||
	    (watch->has_jvm_gone && part_with_jvm(watch, &raw, err) < 0))
		return -1;
	now_ns = clock_monotonic_ns();
	if (schedule_advance(&watch->schedule, now_ns) && keep_profile(watch, err) < 0)
		return -1;
	history_trim(&watch->history, now_ns - watch->invocation->options->window_ns);
	return 0;
}

static int await_jvm(struct watch *watch, struct error *err)
{
	if (is_over(watch, (int)(PACE_NS / NS_PER_MS)))
		return 0;
	int result = target_tracker_search(&watch->tracker, watch->invocation, err);
	schedule_advance(&watch->schedule, clock_monotonic_ns());
	return result;
}

int watch_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	__attribute__((cleanup(watch_deinit))) struct watch watch = {invocation,
								     .end_ns = INT64_MAX};
	sigemptyset(&watch.by_hand);
	sigaddset(&watch.by_hand, SIGUSR1);
	sigprocmask(SIG_BLOCK, &watch.by_hand, NULL);
	if (options_have(options, "duration"))
		watch.end_ns = clock_monotonic_ns() + options->duration_ns;
	if (triggers_init(&watch.triggers, options, err) < 0 ||
	    schedule_init(&watch.schedule, options, clock_monotonic_ns(), err) < 0 ||
	    target_tracker_init(&watch.tracker, invocation, err) < 0 ||
	    artifact_writer_init(&watch.writer, invocation, err) < 0 ||
	    signals_catch(&watch.stop_fd, err) < 0)
		return -1;
	if (!watch.tracker.pid)
		diagnostics_notice(&invocation->console->diag,
				   "jdiag: no such JVM is in sight yet; waiting for it");

	while (!is_over(&watch, 0)) {
		artifact_writer_tend_children(&watch.writer);
		if (artifact_writer_tidy_if_due(&watch.writer, err) < 0 ||
		    (watch.tracker.pid ? take_turn : await_jvm)(&watch, err) < 0)
			return -1;
		malloc_trim(0);
	}
	if (keep_profile(&watch, err) < 0 || artifact_writer_tidy_if_due(&watch.writer, err) < 0)
		return -1;
	return artifact_writer_finish(&watch.writer) ? STATUS_DONE : STATUS_PARTIAL;
}
