/*
 * Runs the --exec command for each unsent artifact in the output directory: one at a time, in the
 * background, with exponential back-off after a failure. Delivery is at least once.
 */
#ifndef JDIAG_WATCH_EXEC_HOOK_H
#define JDIAG_WATCH_EXEC_HOOK_H

#include <sys/types.h>

#include "watch/artifact_dir.h"

/* All pointers are borrowed. */
struct exec_hook_config {
	const char *command; /* for /bin/sh; with NULL, the hook does nothing */
	const struct artifact_dir *dir;
	const struct diagnostics *diag;
};

struct exec_hook {
	struct exec_hook_config config;
	pid_t child;		 /* 0 if the command is not running */
	char name[NAME_MAX + 1]; /* the artifact of the current or last run */
	int64_t started_ns;
	int64_t backoff_ns;
	int64_t backoff_until_ns;
	bool is_idle; /* everything is sent, so the directory need not be listed */
};

void exec_hook_init(struct exec_hook *hook, const struct exec_hook_config *config);

/* Call it after writing an artifact. */
void exec_hook_notify(struct exec_hook *hook);

/* Reaps a finished command and starts the next one. Does not block. Call it about once a second. */
void exec_hook_poll(struct exec_hook *hook, int64_t now_ns);

/*
 * Sends the remaining artifacts until the monotonic deadline or the first failure, and kills a
 * command that is still running. Returns whether everything has been sent.
 */
bool exec_hook_finish(struct exec_hook *hook, int64_t deadline_ns);

#endif
