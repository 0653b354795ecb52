/*
 * The ids that a process and its threads have in their own PID namespace, where /proc/PID/status
 * has no NSpid: before Linux 4.1, and under gVisor.
 */
#ifndef JDIAG_PROC_PID_NAMESPACE_H
#define JDIAG_PROC_PID_NAMESPACE_H

#include "core/table.h"

struct tid_pair {
	uint32_t host_tid; /* the key */
	uint32_t tid;
};

/*
 * `proc_fd` is our /proc/PID, and `inner_proc` the /proc that the process sees, or -1. Needs the
 * rights of its user. Returns 0 if nothing proves what its pid is.
 */
int pid_namespace_find_pid(int proc_fd, int pid, int inner_proc);

/* Adds a pair for each thread that it can. `inner_proc_fd` is the process's folder in its own
 * /proc. */
void pid_namespace_pair_tids(int proc_fd, int inner_proc_fd, struct table *pairs);

#endif
