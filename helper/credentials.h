/* The envoy's change of identity. */
#ifndef JDIAG_HELPER_CREDENTIALS_H
#define JDIAG_HELPER_CREDENTIALS_H

#include <stdbool.h>

/*
 * Takes the user namespace, the user and the groups of the process, as far as that is allowed, and
 * keeps only those capabilities that it has too. The kernel asks for that much likeness before
 * either of the two may look into the other's /proc folder. Returns 0, or -1 with errno set.
 *
 * The PID namespace is never joined: through /proc/ENVOY/root a container would see the host.
 * With Yama, a user may not trace its own processes; `keep_ptrace` is for root to do so.
 */
int credentials_assume(int proc_fd, bool keep_ptrace);

#endif
