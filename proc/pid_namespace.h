/*
 * Finds the ids that a process and its threads have in their own PID namespace. This is needed only
 * where /proc/PID/status has no NSpid line: before Linux 4.1, and under gVisor.
 */
#ifndef JDIAG_PROC_PID_NAMESPACE_H
#define JDIAG_PROC_PID_NAMESPACE_H

#include "core/table.h"

struct tid_pair {
	uint32_t host_tid; /* the key */
	uint32_t tid;
};

/*
 * `proc_fd` is /proc/PID as jdiag sees it. `inner_proc` is the /proc that the process itself sees,
 * or -1. The caller needs the permissions of the process's user. Returns 0 if the pid cannot be
 * determined with certainty.
 */
int pid_namespace_find_pid(int proc_fd, int pid, int inner_proc);

/*
 * Adds a struct tid_pair for each thread that can be matched. `inner_proc_fd` is the process's
 * directory in its own /proc.
 */
void pid_namespace_pair_tids(int proc_fd, int inner_proc_fd, struct table *pairs);

#endif
