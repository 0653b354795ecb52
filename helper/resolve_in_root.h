/*
 * Resolves a path inside another process's root directory, as openat2 does with RESOLVE_IN_ROOT. No
 * symbolic link or ".." can lead outside that root.
 */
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

/* Formats "/proc/self/fd/N", the path for opening or connecting to an O_PATH descriptor's file. */
const char *proc_self_fd_path(int fd, char path[PROC_SELF_FD_PATH_BYTES]);

#endif
