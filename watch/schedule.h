/*
 * The schedule of `watch --every`: when to sample, and when a profile is due. It reads no clock;
 * all times are monotonic and come from the caller.
 */
#ifndef JDIAG_WATCH_SCHEDULE_H
#define JDIAG_WATCH_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

struct schedule_config {
	int64_t period_ns;     /* --every; 0 to sample all the time and write no profiles */
	int64_t sample_for_ns; /* --sample-for; 0 to sample during the whole period */
};

struct schedule {
	int64_t period_ns;
	int64_t sample_for_ns;
	int64_t period_start_ns;
	int64_t sampling_start_ns;
	int64_t due_ns; /* sampling ends here, and the profile is written */
};

/* An invalid config is ERROR_USAGE. */
int schedule_init(struct schedule *schedule, const struct schedule_config *config, int64_t now_ns,
		  struct error *err);

/* Returns whether a profile is due. If so, moves on to the next period that is not yet over. */
bool schedule_advance(struct schedule *schedule, int64_t now_ns);

#endif
