/* Scope-bound release of memory and descriptors, and the small macros that every directory uses. */
#ifndef JDIAG_CORE_CLEANUP_H
#define JDIAG_CORE_CLEANUP_H

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_FD __attribute__((cleanup(fd_close)))

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd unless it is -1, and sets it to -1. Keeps errno. */
static inline void fd_close(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* Moves a descriptor out of an AUTO_FD variable. */
static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

#endif
