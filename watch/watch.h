/*
 * Continuous profiling of one JVM, across its restarts. This is the module's interface.
 *
 * A watch runs one capture after another at low sampling rates, and keeps the recent ones in memory
 * (history.h). When a trigger fires (triggers.h) or a profile is due (schedule.h), it merges them
 * into an artifact (pipeline.h).
 *
 * It runs on the calling thread, and takes over the process: it blocks SIGUSR1, which requests an
 * artifact, and it reaps every child.
 */
#ifndef JDIAG_WATCH_WATCH_H
#define JDIAG_WATCH_WATCH_H

#include "watch/pipeline.h"
#include "watch/schedule.h"
#include "watch/target_tracker.h"
#include "watch/triggers.h"

#define AUTO_WATCH __attribute__((cleanup(watch_destroy)))

struct watch_config {
	/* What the options and the policy allow. The watch sets the pid, times and callbacks. */
	struct collect_request request;

	int64_t duration_ns; /* of the whole watch; 0 for no limit */
	int64_t history_ns;  /* how much of the time before a trigger its artifact covers */
	int64_t tail_ns;     /* how long to sample at full rates after a trigger */

	struct target_tracker_config target;
	struct triggers_config triggers;
	struct schedule_config schedule;
	struct pipeline_config pipeline;
	const struct diagnostics *diag;
};

struct watch;

/*
 * Checks the config and prepares the output, without touching the JVM. Copies the config, and
 * borrows what it points to. Call watch_destroy even if this fails.
 */
int watch_create(const struct watch_config *config, struct watch **created, struct error *err);

/* Accepts a pointer to NULL. */
void watch_destroy(struct watch **watch);

/*
 * Runs until the duration is over or `stop_fd` is readable. Sets `is_complete` to whether every
 * artifact was written and sent. Fails if the policy refuses something, or if the first JVM cannot
 * be captured at all.
 */
int watch_loop(struct watch *watch, int stop_fd, bool *is_complete, struct error *err);

#endif
