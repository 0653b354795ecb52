/*
 * The envoy: a second process, with the target's user and group, that does everything in the
 * target's file system. It is a fresh execution of this program with no environment, so it holds
 * no key; and it outlives a killed jdiag for long enough to remove what it has put there.
 *
 * The target's user can tamper with it, so its answers are untrusted. This is jdiag's end.
 */
#ifndef JDIAG_HELPER_CLIENT_H
#define JDIAG_HELPER_CLIENT_H

#include <stdbool.h>

#include "core/error.h"
#include "helper/protocol.h"

/* A zeroed one is not running, and fails every order. */
struct helper {
	pid_t pid;
	int socket;
	bool can_access_target; /* it has the target's identity, and sees its files */
	int namespace_pid;	/* if so, the pid that the target has for itself; 0 if not known */
};

/* Where it may not change its user, it stays as it is, and its orders fail for lack of rights. */
int helper_start(struct helper *helper, int pid, int proc_fd, struct error *err);

/* The same, as an envoy for HELPER_SNAPSHOT_THREAD. It is given up on sooner, since a thread may
 * not stop. */
int helper_start_tracer(struct helper *helper, int pid, int proc_fd, struct error *err);

void helper_stop(struct helper *helper);

/* Each waits a bounded time. They return a number or a descriptor, or -1 with errno set. */
int helper_call(struct helper *helper, enum helper_opcode opcode, const char *path);
int helper_call_with_fd(struct helper *helper, enum helper_opcode opcode, const char *path,
			int number, int fd);
int helper_call_for_fd(struct helper *helper, enum helper_opcode opcode, const char *path);

#endif
