#include "collectors/heap/pod_storage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "core/directory.h"
#include "core/saturating.h"

/* Part of the path of an emptyDir on the node's disk. One in memory has no such path. */
#define EMPTY_DIR_MARK "/volumes/kubernetes.io~empty-dir/"

struct scan {
	dev_t device;
	time_t changed_since;
	int entries_left;
	int64_t bytes;
};

// NOLINTNEXTLINE(misc-no-recursion): STORAGE_MAX_DEPTH deep at most
static void scan_directory(struct scan *scan, int parent, const char *name, int depth)
{
	AUTO_DIRECTORY struct directory directory;
	directory_open(&directory, parent, name, DIRECTORY_NO_FOLLOW);
	for (const struct dirent *entry;
	     scan->entries_left > 0 && (entry = directory_next(&directory));) {
		struct stat status;
		scan->entries_left--;
		if (fstatat(directory.fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(status.st_mode) && status.st_dev == scan->device &&
		    depth < STORAGE_MAX_DEPTH)
			scan_directory(scan, directory.fd, entry->d_name, depth + 1);
		else if (S_ISREG(status.st_mode) && status.st_ctime >= scan->changed_since)
			scan->bytes = saturating_add(scan->bytes, status.st_blocks * S_BLKSIZE);
	}
}

static void scan_mount(struct scan *scan, struct target *target, const char *path)
{
	struct stat status;
	AUTO_FD int fd = helper_call_for_fd(&target->helper, HELPER_OPEN_DIRECTORY, path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return;
	scan->device = status.st_dev;
	scan_directory(scan, fd, ".", 0);
}

int64_t pod_storage_used_bytes(struct target *target)
{
	struct scan scan = {.entries_left = STORAGE_MAX_ENTRIES};
	AUTO_BUFFER struct buffer mounts = {0};
	target_read_proc(target, "mountinfo", &mounts);
	AUTO_FREE char *copy = strdup(buffer_text(&mounts));
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *fields[5]; /* "ID PARENT DEVICE ROOT POINT" */
		for (size_t i = 0; i < COUNT_OF(fields); i++)
			fields[i] = strsep(&line, " ");
		if (fields[4] && strstr(fields[3], EMPTY_DIR_MARK))
			scan_mount(&scan, target, fields[4]);
	}

	/* The image's files were unpacked before the container started. */
	scan.changed_since = (clock_unix_ns() - target->stat.age_ns) / NS_PER_SECOND - 1;
	scan_mount(&scan, target, "/");
	return scan.bytes;
}
