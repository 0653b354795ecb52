/* What becomes of a stretch that a watch wants to keep: it is redacted, sealed and sent on. */
#ifndef JDIAG_WATCH_ARTIFACT_WRITER_H
#define JDIAG_WATCH_ARTIFACT_WRITER_H

#include "analysis/code/roles.h"
#include "cli/seal.h"
#include "watch/exec_hook.h"

/* It starts zeroed. Not to be moved. */
struct keeper {
	struct call *call;
	struct seal seal;
	struct roles roles;
	struct store store;
	struct courier courier;
	pid_t pusher;	     /* the copy of the process that is at --push */
	struct label pushed; /* of its profile */
	int64_t next_tidy_ns;
	bool has_failed;
};

int keeper_init(struct keeper *keeper, struct call *call, struct error *err);
void keeper_deinit(struct keeper *keeper);

/* These two warn of any trouble, and fail only with a refusal. No capture may be running. */
int keeper_keep(struct keeper *keeper, struct raw_capture *raw, bool is_scheduled,
		struct error *err);
int keeper_tidy_if_due(struct keeper *keeper, struct error *err);

/* Moves --exec on, and reaps every child that has ended. Call it every second or so. */
void keeper_tend_children(struct keeper *keeper);

/* Returns whether everything was written and sent. */
bool keeper_finish(struct keeper *keeper);

#endif
