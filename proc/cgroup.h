/*
 * Reads the limits and counters of a process's cgroup and of its ancestors, for cgroup v1 and v2.
 * The limit of a pod or a systemd slice is shared with other cgroups, so each limit is compared
 * with the usage at its own level. A struct cgroup owns the descriptors that it keeps open.
 */
#ifndef JDIAG_PROC_CGROUP_H
#define JDIAG_PROC_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#include "proc/cgroup_files.h"

/* For each controller. Limits of higher ancestors are compared with the last level's usage. */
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
	int usage_fd;		       /* memory only */
	struct cgroup_throttling last; /* CPU only */
};

/* The process's own cgroup, followed by each ancestor that has a limit. */
struct cgroup_levels {
	struct cgroup_level rows[CGROUP_MAX_LEVELS];
	uint32_t count;
	uint32_t tightest; /* the row with the lowest quota or the least free memory, at opening */
};

/* A zeroed struct is valid, and has no limits and no counters. */
struct cgroup {
	int version;	/* of the memory controller, else of the CPU controller; 0 if none */
	uint32_t depth; /* the number of visible levels, summed over those two controllers */
	struct cgroup_levels cpu, memory;
	int64_t millicores; /* the limits of the tightest levels; 0 for none */
	int64_t memory_limit_bytes;
	struct cgroup_throttling throttling; /* as of the last cgroup_read */
	bool has_pids_limit;
	int64_t pids_headroom; /* how many more threads could be started, at opening */
	bool is_open[CGROUP_FILE_COUNT];
	int fds[CGROUP_FILE_COUNT];
};

/* A value that is not known is -1. */
struct cgroup_reading {
	/* Totals. Each cgroup_read adds the increase of the level that was throttled most. */
	struct cgroup_throttling throttling;
	int64_t memory_bytes;	   /* of the tightest level */
	int64_t working_set_bytes; /* without the page cache that the kernel can drop */
	int64_t oom_kills;
	int64_t cpu_pressure_ns; /* time in which some task waited for the resource */
	int64_t memory_pressure_ns;
	int64_t io_pressure_ns;
};

/* `membership` is the text of /proc/PID/cgroup. Returns whether anything was found. */
bool cgroup_open(struct cgroup *cgroup, const char *membership, const struct cgroup_view *view);

/* As cgroup_open, in jdiag's own mount namespace. A NULL `membership` means jdiag's own cgroup. */
bool cgroup_open_local(struct cgroup *cgroup, const char *membership);

void cgroup_deinit(struct cgroup *cgroup);

struct cgroup_reading cgroup_read(struct cgroup *cgroup);

/* The use of the tightest level. */
struct cgroup_memory_usage cgroup_read_memory(const struct cgroup *cgroup);

/* The least free memory of any level; INT64_MAX if there is no limit or the usage is unknown. */
int64_t cgroup_headroom_bytes(const struct cgroup *cgroup);

#endif
