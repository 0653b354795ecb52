/*
 * Decides which JVM a watch follows: first the one that the user selected, and after it exits, its
 * restarted successor.
 */
#ifndef JDIAG_WATCH_TARGET_TRACKER_H
#define JDIAG_WATCH_TARGET_TRACKER_H

#include "collectors/collect.h"

struct target_tracker_config {
	/* A pid, part of the name of a main class or jar, or NULL for the only JVM. Borrowed. */
	const char *selector;

	/* Resolves the selector until a JVM has been seen. ERROR_GONE if none matches yet. */
	int (*select_pid)(void *context, int *pid, struct error *err);
	void *context;
};

struct target_tracker {
	struct target_tracker_config config;
	int pid;	       /* 0 while there is no JVM to follow */
	bool is_pid_selector;  /* otherwise the JVM need not exist yet when the watch starts */
	const char *name_part; /* the selector, if it is part of a name; otherwise NULL */

	/* The JVM that was seen last. */
	struct buffer main_class; /* or jar; unredacted */
	int64_t uid;
	int64_t last_seen_ns; /* monotonic; 0 if no JVM has been seen */
};

/* Also runs target_tracker_search once. */
int target_tracker_init(struct target_tracker *tracker, const struct target_tracker_config *config,
			struct error *err);
void target_tracker_deinit(struct target_tracker *tracker);

/* Call it after each capture, to remember what the successor must look like. */
void target_tracker_update(struct target_tracker *tracker, const struct model *model,
			   int64_t now_ns);

/* Looks for a JVM to follow, without waiting. Sets `pid` if there is one. */
int target_tracker_search(struct target_tracker *tracker, struct error *err);

/* The part of the search that chooses among `jvms` (struct discovered_jvm). Returns a pid, or 0. */
int target_tracker_choose_successor(const struct target_tracker *tracker, const struct model *names,
				    const struct table *jvms, int64_t now_ns);

#endif
