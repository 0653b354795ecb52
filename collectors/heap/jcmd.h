/* Runs one diagnostic command at a time, for callers that have nothing else to do meanwhile. */
#ifndef JDIAG_COLLECTORS_HEAP_JCMD_H
#define JDIAG_COLLECTORS_HEAP_JCMD_H

#include "target/attach.h"

/* End `call` when done with it. */
struct jcmd {
	struct attach_queue queue;
	struct attach_call call; /* see attach_reply */
	bool is_heap_full;	 /* so the attach listener may fail to start */
};

/* Waits once, for the answer or for `polls`. Returns 1 if there is an answer, 0 if not, or -1. */
int jcmd_wait(struct jcmd *jcmd, struct poll_set *polls, int stop_fd, struct error *err);

/* Sends the command and waits for its answer. */
int jcmd_run(struct jcmd *jcmd, const char *command, int64_t timeout_ns, int stop_fd,
	     struct error *err);

#endif
