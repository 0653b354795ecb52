/*
 * Parses the control files of a single cgroup, and hides the differences between cgroup v1 and v2.
 * A descriptor is borrowed, and may be -1 for a file that does not exist.
 */
#ifndef JDIAG_PROC_CGROUP_FILES_H
#define JDIAG_PROC_CGROUP_FILES_H

#include <stdint.h>

#include "proc/cgroup_dir.h"

/* The lower of two limits. A limit of 0 or less means no limit, which is returned as 0. */
int64_t cgroup_lower_limit(int64_t limit, int64_t other);

/* These two return 0 if there is no limit. */
int64_t cgroup_files_cpu_limit_millicores(const struct cgroup_dir *dir);
int64_t cgroup_files_memory_limit_bytes(const struct cgroup_dir *dir);

/* In everything below, a value that is not known is -1. */

/* How many more threads this cgroup's own limit allows; -1 if it has none. */
int64_t cgroup_files_pids_headroom(const struct cgroup_dir *dir);

struct cgroup_memory_usage {
	int64_t bytes;
	int64_t working_set_bytes; /* without the page cache that the kernel can drop */
	int64_t anonymous_bytes;
	int64_t file_bytes;   /* the page cache, with tmpfs and shared memory */
	int64_t shared_bytes; /* those two alone */
};

/* From memory.current (v1: memory.usage_in_bytes) and memory.stat. */
struct cgroup_memory_usage cgroup_files_memory_usage(int usage_fd, int stat_fd, int version);

struct cgroup_throttling {
	int64_t periods;
	int64_t throttled_periods;
	int64_t throttled_ns;
};

/* From cpu.stat. */
struct cgroup_throttling cgroup_files_throttling(int fd);

/* From memory.events (v1: memory.oom_control). */
int64_t cgroup_files_oom_kills(int fd);

/* From a pressure file: the total time in which at least one task waited for the resource. */
int64_t cgroup_files_pressure_ns(int fd);

#endif
