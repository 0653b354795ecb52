/* When a watch samples, and when it writes a profile. Times are on the monotonic clock. */
#ifndef JDIAG_WATCH_SCHEDULE_H
#define JDIAG_WATCH_SCHEDULE_H

#include "cli/options.h"

struct schedule {
	int64_t period_ns; /* 0 if there is none */
	int64_t length_ns; /* of the sampling in each */
	int64_t period_began_ns;
	int64_t from_ns; /* it samples from here */
	int64_t due_ns;	 /* until here, and then writes */
};

int schedule_init(struct schedule *schedule, const struct options *options, int64_t now_ns,
		  struct error *err);

/* Returns whether a profile is due, and then moves on to the next period that has not ended. */
bool schedule_advance(struct schedule *schedule, int64_t now_ns);

#endif
