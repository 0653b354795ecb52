/* An iterator over the entries of a directory. It never returns "." or "..". */
#ifndef JDIAG_CORE_DIRECTORY_H
#define JDIAG_CORE_DIRECTORY_H

#include <dirent.h>
#include <fcntl.h>

#include "core/cleanup.h"

#define AUTO_DIRECTORY __attribute__((cleanup(directory_close)))

/*
 * Without a sort flag, entries are read as they are needed, in the kernel's order. With one, all of
 * them are read when the directory is opened, so later changes to it are not seen.
 */
enum directory_flag {
	DIRECTORY_SORT_BY_NAME = 1 << 0,
	DIRECTORY_SORT_BY_VERSION = 1 << 1, /* "dump-9" comes before "dump-10" */
	DIRECTORY_SKIP_HIDDEN = 1 << 2,	    /* names that start with a dot */
	DIRECTORY_NO_FOLLOW = 1 << 3,	    /* fail if `path` itself is a symbolic link */
};

/* A zeroed one is closed: it has no entries. So is one that failed to open. */
struct directory {
	int fd; /* for openat() and the like, while it is open; do not close it */
	DIR *stream;
	unsigned flags;
	struct dirent **sorted;
	int sorted_count;
	int next_sorted;
};

/*
 * Opens `path` relative to the descriptor `parent`, which may be AT_FDCWD. The path "." lists
 * `parent` itself. `flags` is a set of enum directory_flag. Returns -1 with errno set on failure.
 */
int directory_open(struct directory *directory, int parent, const char *path, unsigned flags);

/* The same for an open descriptor, which it owns even on failure. An `fd` of -1 keeps errno. */
int directory_adopt(struct directory *directory, int fd, unsigned flags);

void directory_close(struct directory *directory);

/* The next entry, valid until the next call; NULL at the end, or if reading fails. */
const struct dirent *directory_next(struct directory *directory);

#endif
