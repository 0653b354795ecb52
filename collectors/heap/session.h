/* What the files of the heap collector share. */
#ifndef JDIAG_COLLECTORS_HEAP_SESSION_H
#define JDIAG_COLLECTORS_HEAP_SESSION_H

#include "collectors/heap/heap.h"
#include "helper/watchdog.h"
#include "target/attach.h"
#include "target/tmpdir.h"

struct heap_session {
	struct source piped; /* see dump.c */
	const struct heap_request *request;
	struct raw_capture *raw;
	struct heap_estimate estimate;
	struct target target;
	struct attach attach;
	struct target_tmpdir tmpdir;
	int64_t took_ns;
	int64_t storage_used_bytes; /* only where its pod has a limit */

	int heap_fd; /* a pipe or a file */
	int header_fd;
	struct sink *header_sink;
	struct fd_source file;
	int64_t renewed_ns;
	struct watchdog watchdog; /* runs while we hold the pipes */
};

/* Waits for the JVM's answer or for what `waiting` names. Returns 1 with the answer, 0, or -1. */
int heap_session_wait(struct heap_session *session, struct poll_set *polls, struct error *err);

/* Runs a jcmd command; see attach_reply. */
int heap_session_call(struct heap_session *session, const char *command, int64_t timeout_ns,
		      struct error *err);

/* Chooses between pipes and a file, and makes the room for them. */
int dump_prepare(struct heap_session *session, struct error *err);

#endif
