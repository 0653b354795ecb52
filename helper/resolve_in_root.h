/* Paths of another process's file system, resolved as it would, and never leading out of it. */
#ifndef JDIAG_HELPER_RESOLVE_IN_ROOT_H
#define JDIAG_HELPER_RESOLVE_IN_ROOT_H

#include <sys/types.h>

#define RESOLVE_MAX_LINKS 32
#define RESOLVE_MAX_DEPTH 128
#define PROC_SELF_FD_PATH_BYTES 32

/*
 * Returns an O_PATH descriptor of the file, which must be of `type` (S_IFREG...); or -1 with errno
 * set. Symbolic links are followed, with `root` as their "/", and ".." stops there.
 */
int resolve_in_root(int root, const char *path, mode_t type);

/* "/proc/self/fd/N", by which such a descriptor's file can be opened or connected to. */
const char *proc_self_fd_path(int fd, char path[PROC_SELF_FD_PATH_BYTES]);

#endif
