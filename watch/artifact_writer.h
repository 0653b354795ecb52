/* What becomes of a stretch that a watch wants to keep: it is redacted, sealed and sent on. */
#ifndef JDIAG_WATCH_ARTIFACT_WRITER_H
#define JDIAG_WATCH_ARTIFACT_WRITER_H

#include "analysis/classify/roles.h"
#include "retention/seal.h"
#include "watch/exec_hook.h"

/* It starts zeroed. Not to be moved. */
struct artifact_writer {
	struct invocation *call;
	struct seal seal;
	struct roles roles;
	struct artifact_dir dir;
	struct exec_hook exec_hook;
	pid_t pusher;		       /* the copy of the process that is at --push */
	struct retention_label pushed; /* of its profile */
	int64_t next_tidy_ns;
	bool has_failed;
};

int artifact_writer_init(struct artifact_writer *writer, struct invocation *call,
			 struct error *err);
void artifact_writer_deinit(struct artifact_writer *writer);

/* These two warn of any trouble, and fail only with a refusal. No capture may be running. */
int artifact_writer_keep(struct artifact_writer *writer, struct raw_capture *raw, bool is_scheduled,
			 struct error *err);
int artifact_writer_tidy_if_due(struct artifact_writer *writer, struct error *err);

/* Moves --exec on, and reaps every child that has ended. Call it every second or so. */
void artifact_writer_tend_children(struct artifact_writer *writer);

/* Returns whether everything was written and sent. */
bool artifact_writer_finish(struct artifact_writer *writer);

#endif
