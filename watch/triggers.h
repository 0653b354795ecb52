/*
 * When a watch is to write an artifact: a pure function of the pulses and their times. A trigger
 * fires once for each spell in which its condition holds.
 */
#ifndef JDIAG_WATCH_TRIGGERS_H
#define JDIAG_WATCH_TRIGGERS_H

#include "cli/options.h"
#include "core/clock.h"

#define TRIGGERS_MAX 16
#define TRIGGERS_MAX_PER_HOUR 60
#define TRIGGER_TEXT_BYTES 96

struct trigger {
	const struct trigger_kind *kind;
	double threshold;
	int64_t lasting_ns;

	int64_t since_ns; /* 0 outside a spell */
	bool has_dipped;  /* one pulse below the threshold does not end it */
	unsigned hits, misses;
	bool is_spent;	       /* it has fired in this spell */
	unsigned blind_pulses; /* in a row, that lacked what it needs */
	int64_t rests_until_ns;
};

/* The times of the last artifacts. */
struct rate_limiter {
	int64_t times_ns[TRIGGERS_MAX_PER_HOUR];
	size_t next;
};

struct triggers {
	struct trigger rows[TRIGGERS_MAX];
	size_t count;
	bool on_exit;
	int64_t cooldown_ns;
	size_t per_hour;

	struct rate_limiter fired, exits; /* apart, so that no other trigger uses up the exit's */
	bool is_capped;			  /* a trigger is waiting for the allowance */
	struct metrics_snapshot last;
	int64_t last_ns;
};

struct firing {
	const char *name; /* "cpu"; NULL if there is none */
	char condition[TRIGGER_TEXT_BYTES];
	int64_t lasted_ns;
};

/* A wrong --when is ERROR_USAGE. */
int triggers_init(struct triggers *triggers, const struct options *options, struct error *err);

/* Returns whether one fires. With NULL for `firing`, those that would are taken to have. */
bool triggers_feed(struct triggers *triggers, const struct metrics_snapshot *snapshot,
		   int64_t now_ns, struct firing *firing);

/* Returns whether the JVM's exit fires, and forgets that JVM. */
bool triggers_feed_exit(struct triggers *triggers, int64_t now_ns);

const char *trigger_name(const struct trigger *trigger);
const char *trigger_need(const struct trigger *trigger); /* what a blind one lacks */

#endif
