/*
 * The triggers of `watch --when`: parses conditions such as "cpu>85%:10s", and decides from a
 * series of metrics snapshots when one fires. It reads no clock; all times are monotonic and come
 * from the caller.
 *
 * An episode is a period during which a condition is met. A trigger fires once per episode, when
 * the episode has lasted long enough, subject to a cooldown and an hourly limit.
 */
#ifndef JDIAG_WATCH_TRIGGERS_H
#define JDIAG_WATCH_TRIGGERS_H

#include "collectors/collect.h"
#include "core/clock.h"
#include "core/text_list.h"

#define TRIGGERS_MAX 16
#define TRIGGERS_MAX_PER_HOUR 60
#define TRIGGER_TEXT_BYTES 96

struct triggers_config {
	struct text_list conditions; /* --when */
	bool use_defaults;	     /* without conditions, use exit, deadlock and stall */
	int64_t cooldown_ns;
	size_t max_per_hour; /* from 1 to TRIGGERS_MAX_PER_HOUR */
};

struct trigger {
	const struct trigger_kind *kind;
	double threshold;
	int64_t min_duration_ns;

	int64_t episode_start_ns; /* 0 outside an episode */
	unsigned hits, misses; /* readings above the threshold, and the others, in this episode */
	bool last_was_miss;    /* an episode ends only with the second miss in a row */
	bool has_fired;	       /* in this episode */
	int64_t cooldown_until_ns;
	unsigned unknown_readings; /* how many times in a row the value could not be measured */
};

/* A sliding window: a ring of the times of the last events. */
struct rate_limiter {
	int64_t times_ns[TRIGGERS_MAX_PER_HOUR];
	size_t next;
};

struct triggers {
	struct trigger rows[TRIGGERS_MAX];
	size_t count;
	bool on_exit;
	int64_t cooldown_ns;
	size_t max_per_hour;

	struct rate_limiter limiter;
	struct rate_limiter exit_limiter; /* separate, so that other triggers cannot use it up */
	bool is_rate_limited; /* a trigger would fire now, if the hourly limit allowed */
	struct metrics_snapshot previous;
	int64_t previous_ns; /* 0 if there is no previous snapshot */
};

struct trigger_event {
	const char *name; /* such as "cpu"; NULL if no trigger has fired */
	char condition[TRIGGER_TEXT_BYTES];
	int64_t met_for_ns; /* how long the condition had been met */
};

/* An invalid condition is ERROR_USAGE. */
int triggers_init(struct triggers *triggers, const struct triggers_config *config,
		  struct error *err);

/*
 * Returns whether a trigger fires, and if so fills `event`. While an earlier event is still being
 * recorded, pass NULL: its artifact covers the triggers that become ready, so they count as fired.
 */
bool triggers_feed(struct triggers *triggers, const struct metrics_snapshot *snapshot,
		   int64_t now_ns, struct trigger_event *event);

/* Call it when the JVM exits. Ends all episodes, and returns whether the exit trigger fires. */
bool triggers_feed_exit(struct triggers *triggers, int64_t now_ns);

/* Appends all conditions, as in "exit, cpu>85%:10s". */
void triggers_append_conditions(const struct triggers *triggers, struct buffer *out);

const char *trigger_name(const struct trigger *trigger);

/* What jdiag must be able to read to measure the trigger, for a message. */
const char *trigger_data_source(const struct trigger *trigger);

#endif
