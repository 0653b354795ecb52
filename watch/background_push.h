/*
 * `watch --push`: pushes one profile at a time from a forked child, so that a slow server does not
 * interrupt sampling. The parent writes the audit log: the export first, and later any failure.
 */
#ifndef JDIAG_WATCH_BACKGROUND_PUSH_H
#define JDIAG_WATCH_BACKGROUND_PUSH_H

#include <sys/types.h>

#include "core/diagnostics.h"
#include "push/push.h"
#include "retention/seal.h"

/* All pointers are borrowed. */
struct background_push_config {
	const struct push_config *server;
	struct audit_log *audit;
	const struct diagnostics *diag;
	int close_in_child; /* a descriptor whose lock must not outlive the watch */
};

struct background_push {
	struct background_push_config config;
	pid_t child;		      /* 0 if no push is running */
	struct retention_label label; /* of the profile that is being pushed */
	bool has_failed;	      /* any push so far */
};

void background_push_init(struct background_push *push,
			  const struct background_push_config *config);

/* `seal` gives the labels and the pid. ERROR_BUSY if the previous push is still running. */
int background_push_start(struct background_push *push, const struct seal *seal,
			  const struct capture *capture, struct error *err);

/* Reaps a finished push. Does not block. */
void background_push_poll(struct background_push *push);

/* Waits until the monotonic deadline, then kills the push. Returns whether all pushes succeeded. */
bool background_push_finish(struct background_push *push, int64_t deadline_ns);

#endif
