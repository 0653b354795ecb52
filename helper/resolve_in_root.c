#include "helper/resolve_in_root.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/cleanup.h"

/* openat2 is not used, because many kernels lack it and many seccomp profiles forbid it. */
struct path_walk {
	/* One descriptor for each resolved component. The first is the root, which is borrowed. */
	int directories[RESOLVE_MAX_DEPTH];
	int depth;
	int links;
	char unresolved[2 * PATH_MAX];
};

static void ascend_to(struct path_walk *walk, int depth)
{
	while (walk->depth > depth)
		fd_close(&walk->directories[walk->depth--]);
}

/* Replaces the unresolved part of the path by the link's target followed by `remainder`. */
static bool follow_symlink(struct path_walk *walk, int link, const char *remainder)
{
	char target[PATH_MAX], joined[sizeof walk->unresolved];
	ssize_t length = readlinkat(link, "", target, sizeof target);
	errno = ELOOP;
	if (length <= 0 || ++walk->links > RESOLVE_MAX_LINKS ||
	    snprintf(joined, sizeof joined, "%.*s/%s", (int)length, target, remainder) >=
		    (int)sizeof joined)
		return false;
	if (target[0] == '/')
		ascend_to(walk, 0);
	memcpy(walk->unresolved, joined, strlen(joined) + 1);
	return true;
}

static bool walk_path(struct path_walk *walk)
{
	for (char *unresolved = walk->unresolved, *name; (name = strsep(&unresolved, "/"));) {
		if (strcmp(name, "..") == 0)
			ascend_to(walk, walk->depth ? walk->depth - 1 : 0);
		if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;

		struct stat status;
		AUTO_FD int fd = openat(walk->directories[walk->depth], name,
					O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &status) < 0)
			return false;
		if (S_ISLNK(status.st_mode)) {
			if (!follow_symlink(walk, fd, unresolved ? unresolved : ""))
				return false;
			unresolved = walk->unresolved;
		} else if (walk->depth + 1 < RESOLVE_MAX_DEPTH) {
			walk->directories[++walk->depth] = fd_take(&fd);
		} else {
			errno = ENAMETOOLONG;
			return false;
		}
	}
	return true;
}

int resolve_in_root(int root, const char *path, mode_t type)
{
	struct path_walk walk = {.directories = {root}};
	snprintf(walk.unresolved, sizeof walk.unresolved, "%s", path);
	struct stat status;
	int found = -1;
	if (walk_path(&walk) && fstat(walk.directories[walk.depth], &status) == 0) {
		errno = ENOENT;
		if ((status.st_mode & S_IFMT) == type)
			found = fcntl(walk.directories[walk.depth], F_DUPFD_CLOEXEC, 0);
	}
	ascend_to(&walk, 0);
	return found;
}

const char *proc_self_fd_path(int fd, char path[PROC_SELF_FD_PATH_BYTES])
{
	snprintf(path, PROC_SELF_FD_PATH_BYTES, "/proc/self/fd/%d", fd);
	return path;
}
