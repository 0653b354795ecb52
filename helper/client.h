/*
 * Starts the helper process and sends it requests. The helper is a child process with the target's
 * user and groups, and makes every access to the target's file system. It is a new execution of
 * this program with an empty environment, so it holds no keys. If jdiag is killed, the helper stays
 * for long enough to remove the files that it has created.
 *
 * The target's user can tamper with the helper, so its replies are untrusted. Calls block until the
 * reply or a timeout, and only one thread may use a helper at a time.
 */
#ifndef JDIAG_HELPER_CLIENT_H
#define JDIAG_HELPER_CLIENT_H

#include <stdbool.h>

#include "core/error.h"
#include "helper/protocol.h"

/* A zeroed helper is not running, and every request to it fails. */
struct helper {
	pid_t pid;
	int socket;
	bool can_access_target; /* it has the target's credentials and can open its root */
	int namespace_pid;	/* the target's pid in its own PID namespace; 0 if unknown */
};

/*
 * This also succeeds if the helper may not change its user. Its requests then fail for lack of
 * permission.
 */
int helper_start(struct helper *helper, int pid, int proc_fd, struct error *err);

/*
 * Starts a helper for HELPER_SNAPSHOT_THREAD. That request has a shorter timeout, because a thread
 * may never stop.
 */
int helper_start_tracer(struct helper *helper, int pid, int proc_fd, struct error *err);

void helper_stop(struct helper *helper);

/*
 * These return the reply's number or descriptor, or -1 with errno set. After a timeout the helper
 * is disconnected, and all later requests fail.
 */
int helper_call(struct helper *helper, enum helper_opcode opcode, const char *path);
int helper_call_with_fd(struct helper *helper, enum helper_opcode opcode, const char *path,
			int number, int fd);
int helper_call_for_fd(struct helper *helper, enum helper_opcode opcode, const char *path);

#endif
