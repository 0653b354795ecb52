/* Gives the helper process the credentials of the target. */
#ifndef JDIAG_HELPER_CREDENTIALS_H
#define JDIAG_HELPER_CREDENTIALS_H

#include <stdbool.h>

/*
 * Joins the target's user namespace and takes its user and groups, as far as that is permitted.
 * Drops every capability that the target lacks. The kernel requires this match before either
 * process may read the other's /proc/PID. Returns 0, or -1 with errno set.
 *
 * The helper never joins the PID namespace, because the container could then reach the host's files
 * through /proc/HELPER/root. Yama can forbid a user to trace that user's own processes, so
 * `keep_ptrace` keeps CAP_SYS_PTRACE if jdiag has it.
 */
int credentials_assume(int proc_fd, bool keep_ptrace);

#endif
