/*
 * Finds the directory that holds a process's files for one cgroup controller, from the text of
 * /proc/PID/cgroup and of a mountinfo file. Handles cgroup v1, v2 and a mix of both.
 */
#ifndef JDIAG_PROC_CGROUP_DIR_H
#define JDIAG_PROC_CGROUP_DIR_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A mount namespace to look in: the text of its mountinfo, and a function that opens its files. */
struct cgroup_view {
	const char *mountinfo;
	int (*open)(void *context, const char *path);
	void *context;
};

struct cgroup_dir {
	const struct cgroup_view *view; /* borrowed; the caller sets it */
	int version;
	char path[PATH_MAX];
	size_t mount_length; /* of the mount point, with which `path` begins */
};

/*
 * `membership` is the text of /proc/PID/cgroup. If the controller has no v1 hierarchy, or is "",
 * this finds the v2 directory. Returns false if the process's cgroup is not under any mount.
 */
bool cgroup_dir_find(struct cgroup_dir *dir, const char *membership, const char *controller);

/* Returns a descriptor of a file in the directory, or -1. */
int cgroup_dir_open(const struct cgroup_dir *dir, const char *file);

/* Moves to the parent cgroup. Returns false at the mount point, above which nothing is visible. */
bool cgroup_dir_go_up(struct cgroup_dir *dir);

#endif
