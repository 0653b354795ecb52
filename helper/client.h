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
struct envoy {
	pid_t pid;
	int socket;
	bool is_inside;	   /* it has the target's identity, and sees its files */
	int namespace_pid; /* if so, the pid that the target has for itself; 0 if not known */
};

/* Where it may not change its user, it stays as it is, and its orders fail for lack of rights. */
int envoy_start(struct envoy *envoy, int pid, int proc_fd, struct error *err);

/* The same, as an envoy for ENVOY_PEEK. It is given up on sooner, since a thread may not stop. */
int envoy_start_tracer(struct envoy *envoy, int pid, int proc_fd, struct error *err);

void envoy_stop(struct envoy *envoy);

/* Each waits a bounded time. They return a number or a descriptor, or -1 with errno set. */
int envoy_ask(struct envoy *envoy, enum envoy_verb verb, const char *path);
int envoy_hand(struct envoy *envoy, enum envoy_verb verb, const char *path, int number, int fd);
int envoy_fetch(struct envoy *envoy, enum envoy_verb verb, const char *path);

#endif
