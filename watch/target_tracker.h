/* Which JVM a watch follows: the one that was named, and then each that takes its place. */
#ifndef JDIAG_WATCH_TARGET_TRACKER_H
#define JDIAG_WATCH_TARGET_TRACKER_H

#include "cli/invocation.h"

struct target_tracker {
	int pid;	  /* 0 while there is none */
	bool is_named;	  /* by its main class, or as the only one; so it need not be there yet */
	const char *part; /* of the main class or jar, if that was given */

	/* Of the last one that was seen. */
	struct buffer main; /* unredacted */
	int64_t uid;
	int64_t seen_ns; /* on the monotonic clock; 0 if there has been none */
};

int target_tracker_init(struct target_tracker *tracker, struct invocation *call, struct error *err);
void target_tracker_deinit(struct target_tracker *tracker);

/* After each capture of it. */
void target_tracker_note(struct target_tracker *tracker, const struct model *model, int64_t now_ns);

/* Looks once for a JVM to follow, and sets `pid` if there is one. */
int target_tracker_search(struct target_tracker *tracker, struct invocation *call,
			  struct error *err);

#endif
