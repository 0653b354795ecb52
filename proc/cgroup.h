/*
 * The limits and counters of a process's control group and of those above it, version 1 or 2.
 * Read-only. A pod's or a slice's limit is shared with other groups, so each limit is held against
 * the counters of its own level.
 */
#ifndef JDIAG_PROC_CGROUP_H
#define JDIAG_PROC_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#include "proc/cgroup_files.h"

/* Of one controller. A limit further up is held against the counters of the last of these. */
#define CGROUP_MAX_LEVELS 8

enum cgroup_file {
	CGROUP_MEMORY_EVENTS,
	CGROUP_CPU_PRESSURE,
	CGROUP_MEMORY_PRESSURE,
	CGROUP_IO_PRESSURE,
	CGROUP_FILE_COUNT,
};

struct cgroup_level {
	int64_t limit; /* in millicores or bytes; 0 for none */
	int stat_fd;
	int used_fd;		       /* memory only */
	struct cgroup_throttling last; /* CPU only */
};

/* The process's own group, and then each above it that has a limit. */
struct cgroup_levels {
	struct cgroup_level rows[CGROUP_MAX_LEVELS];
	uint32_t count;
	uint32_t tightest; /* the least CPU time, or the least free memory, when it was opened */
};

/* A zeroed one knows nothing. */
struct cgroup {
	int version;	/* of the memory controller, or else of the CPU's; 0 if neither was found */
	uint32_t depth; /* how many levels of those two could be seen */
	struct cgroup_levels cpu, memory;
	int64_t millicores; /* the limits of the tightest levels; 0 for none */
	int64_t memory_limit_bytes;
	struct cgroup_throttling throttling; /* as of the last cgroup_read */
	bool has_pids_limit;
	int64_t pids_headroom; /* how many more threads it could start when it was opened */
	bool is_open[CGROUP_FILE_COUNT];
	int fds[CGROUP_FILE_COUNT];
};

/* -1 for what is not known. */
struct cgroup_reading {
	struct cgroup_throttling
		throttling;	   /* each step is of the level that throttled most in it */
	int64_t memory_bytes;	   /* of the tightest level */
	int64_t working_set_bytes; /* without the page cache that the kernel can drop */
	int64_t oom_kills;
	int64_t cpu_pressure_ns; /* time in which some task waited for the resource */
	int64_t memory_pressure_ns;
	int64_t io_pressure_ns;
};

/* `membership` is the text of /proc/PID/cgroup. Returns whether anything was found. */
bool cgroup_open(struct cgroup *cgroup, const char *membership, const struct cgroup_view *view);

/* The same in this process's own file system. NULL asks for this process's own group. */
bool cgroup_open_local(struct cgroup *cgroup, const char *membership);

void cgroup_deinit(struct cgroup *cgroup);

struct cgroup_reading cgroup_read(struct cgroup *cgroup);

/* The least that any level has left; INT64_MAX if there is no limit or no telling. */
int64_t cgroup_headroom_bytes(const struct cgroup *cgroup);

#endif
