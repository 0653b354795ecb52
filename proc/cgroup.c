#include "proc/cgroup.h"

#include <fcntl.h>
#include <sys/param.h>

#include "core/saturating.h"
#include "proc/proc.h"

static void find_pids_headroom(struct cgroup *cgroup, struct cgroup_dir dir)
{
	do {
		int64_t headroom = cgroup_files_pids_headroom(&dir);
		if (headroom < 0 || (cgroup->has_pids_limit && headroom >= cgroup->pids_headroom))
			continue;
		cgroup->has_pids_limit = true;
		cgroup->pids_headroom = headroom;
	} while (cgroup_dir_go_up(&dir));
}

static bool add_level(struct cgroup_levels *levels, const struct cgroup_dir *dir,
		      const char *stat_file, const char *usage_file)
{
	int fd = levels->count < CGROUP_MAX_LEVELS ? cgroup_dir_open(dir, stat_file) : -1;
	if (fd >= 0)
		levels->rows[levels->count++] = (struct cgroup_level){
			.stat_fd = fd,
			.usage_fd = usage_file ? cgroup_dir_open(dir, usage_file) : -1};
	return fd >= 0;
}

/* Returns the number of visible levels, including those without a limit. */
static uint32_t open_levels(struct cgroup_levels *levels, struct cgroup_dir dir,
			    int64_t (*limit_of)(const struct cgroup_dir *), const char *stat_file,
			    const char *usage_file)
{
	if (!add_level(levels, &dir, stat_file, usage_file))
		return 0;
	uint32_t depth = 0;
	do {
		int64_t limit = limit_of(&dir);
		if (depth++ && limit)
			add_level(levels, &dir, stat_file, usage_file);
		struct cgroup_level *last = &levels->rows[levels->count - 1];
		last->limit = cgroup_lower_limit(last->limit, limit);
	} while (cgroup_dir_go_up(&dir));
	return depth;
}

static struct cgroup_memory_usage usage_of(const struct cgroup_level *level, int version)
{
	return cgroup_files_memory_usage(level->usage_fd, level->stat_fd, version);
}

static int64_t headroom_of(const struct cgroup_level *level, int version)
{
	int64_t used_bytes = level->limit ? usage_of(level, version).working_set_bytes : -1;
	return used_bytes < 0 ? INT64_MAX : level->limit - used_bytes;
}

static void open_cpu(struct cgroup *cgroup, const struct cgroup_dir *dir)
{
	struct cgroup_levels *levels = &cgroup->cpu;
	cgroup->depth +=
		open_levels(levels, *dir, cgroup_files_cpu_limit_millicores, "cpu.stat", NULL);
	for (uint32_t i = 0; i < levels->count; i++) {
		struct cgroup_level *level = &levels->rows[i];
		level->last = cgroup_files_throttling(level->stat_fd);
		if (i && cgroup_lower_limit(cgroup->millicores, level->limit) == cgroup->millicores)
			continue;
		levels->tightest = i;
		cgroup->version = dir->version;
		cgroup->millicores = level->limit;
		cgroup->throttling = level->last;
	}
}

static void open_memory(struct cgroup *cgroup, const struct cgroup_dir *dir)
{
	struct cgroup_levels *levels = &cgroup->memory;
	cgroup->depth +=
		open_levels(levels, *dir, cgroup_files_memory_limit_bytes, "memory.stat",
			    dir->version == 2 ? "memory.current" : "memory.usage_in_bytes");
	int64_t least_bytes = INT64_MAX;
	for (uint32_t i = 0; i < levels->count; i++) {
		int64_t headroom_bytes = headroom_of(&levels->rows[i], dir->version);
		if (cgroup->memory_limit_bytes && headroom_bytes >= least_bytes)
			continue;
		least_bytes = headroom_bytes;
		levels->tightest = i;
		cgroup->version = dir->version;
		cgroup->memory_limit_bytes = levels->rows[i].limit;
	}
}

static void keep_open(struct cgroup *cgroup, enum cgroup_file file, const struct cgroup_dir *dir,
		      const char *name)
{
	cgroup->fds[file] = cgroup_dir_open(dir, name);
	cgroup->is_open[file] = cgroup->fds[file] >= 0;
}

bool cgroup_open(struct cgroup *cgroup, const char *membership, const struct cgroup_view *view)
{
	cgroup_deinit(cgroup);
	struct cgroup_dir dir = {.view = view};
	if (cgroup_dir_find(&dir, membership, "cpu"))
		open_cpu(cgroup, &dir);
	if (cgroup_dir_find(&dir, membership, "memory")) {
		open_memory(cgroup, &dir);
		keep_open(cgroup, CGROUP_MEMORY_EVENTS, &dir,
			  dir.version == 2 ? "memory.events" : "memory.oom_control");
	}
	if (cgroup_dir_find(&dir, membership, "pids"))
		find_pids_headroom(cgroup, dir);
	if (cgroup->version == 2 && cgroup_dir_find(&dir, membership, "")) {
		keep_open(cgroup, CGROUP_CPU_PRESSURE, &dir, "cpu.pressure");
		keep_open(cgroup, CGROUP_MEMORY_PRESSURE, &dir, "memory.pressure");
		keep_open(cgroup, CGROUP_IO_PRESSURE, &dir, "io.pressure");
	}
	return cgroup->version != 0;
}

static int open_local(void *context, const char *path)
{
	(void)context;
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool cgroup_open_local(struct cgroup *cgroup, const char *membership)
{
	AUTO_BUFFER struct buffer own_membership = {0};
	AUTO_BUFFER struct buffer mounts = {0};
	if (!membership)
		proc_read(AT_FDCWD, "/proc/self/cgroup", &own_membership);
	proc_read(AT_FDCWD, "/proc/self/mountinfo", &mounts);
	struct cgroup_view view = {buffer_text(&mounts), open_local, NULL};
	return cgroup_open(cgroup, membership ? membership : buffer_text(&own_membership), &view);
}

static void close_levels(struct cgroup_levels *levels)
{
	for (uint32_t i = 0; i < levels->count; i++) {
		fd_close(&levels->rows[i].stat_fd);
		fd_close(&levels->rows[i].usage_fd);
	}
}

void cgroup_deinit(struct cgroup *cgroup)
{
	close_levels(&cgroup->cpu);
	close_levels(&cgroup->memory);
	for (int file = 0; file < CGROUP_FILE_COUNT; file++)
		if (cgroup->is_open[file])
			fd_close(&cgroup->fds[file]);
	*cgroup = (struct cgroup){0};
}

static int fd_of(const struct cgroup *cgroup, enum cgroup_file file)
{
	return cgroup->is_open[file] ? cgroup->fds[file] : -1;
}

static int64_t increase(int64_t before, int64_t now)
{
	return before < 0 || now < before ? 0 : now - before;
}

/*
 * The kernel counts throttling at the level whose quota ran out. That need not be the level with
 * the lowest quota, because sibling cgroups also use an ancestor's quota.
 */
static void update_throttling(struct cgroup *cgroup)
{
	struct cgroup_throttling worst = {.throttled_periods = -1}, *total = &cgroup->throttling;
	for (uint32_t i = 0; i < cgroup->cpu.count; i++) {
		struct cgroup_level *level = &cgroup->cpu.rows[i];
		const struct cgroup_throttling before = level->last;
		level->last = cgroup_files_throttling(level->stat_fd);
		const struct cgroup_throttling delta = {
			increase(before.periods, level->last.periods),
			increase(before.throttled_periods, level->last.throttled_periods),
			increase(before.throttled_ns, level->last.throttled_ns)};
		if (level->last.periods < before.periods)
			level->last = before; /* the read failed */
		if (delta.throttled_periods > worst.throttled_periods ||
		    (delta.throttled_periods == worst.throttled_periods &&
		     i == cgroup->cpu.tightest))
			worst = delta;
	}
	total->periods = saturating_add(total->periods, worst.periods);
	total->throttled_periods =
		saturating_add(total->throttled_periods, worst.throttled_periods);
	total->throttled_ns = saturating_add(total->throttled_ns, worst.throttled_ns);
}

struct cgroup_memory_usage cgroup_read_memory(const struct cgroup *cgroup)
{
	if (!cgroup->memory.count)
		return (struct cgroup_memory_usage){-1, -1, -1, -1, -1};
	return usage_of(&cgroup->memory.rows[cgroup->memory.tightest], cgroup->version);
}

struct cgroup_reading cgroup_read(struct cgroup *cgroup)
{
	struct cgroup_memory_usage usage = cgroup_read_memory(cgroup);
	struct cgroup_reading reading = {
		.throttling = {-1, -1, -1},
		.memory_bytes = usage.bytes,
		.working_set_bytes = usage.working_set_bytes,
		.oom_kills = cgroup_files_oom_kills(fd_of(cgroup, CGROUP_MEMORY_EVENTS)),
		.cpu_pressure_ns = cgroup_files_pressure_ns(fd_of(cgroup, CGROUP_CPU_PRESSURE)),
		.memory_pressure_ns =
			cgroup_files_pressure_ns(fd_of(cgroup, CGROUP_MEMORY_PRESSURE)),
		.io_pressure_ns = cgroup_files_pressure_ns(fd_of(cgroup, CGROUP_IO_PRESSURE)),
	};
	if (cgroup->cpu.count) {
		update_throttling(cgroup);
		reading.throttling = cgroup->throttling;
	}
	return reading;
}

int64_t cgroup_headroom_bytes(const struct cgroup *cgroup)
{
	int64_t least_bytes = INT64_MAX;
	for (uint32_t i = 0; i < cgroup->memory.count; i++) {
		int64_t bytes = headroom_of(&cgroup->memory.rows[i], cgroup->version);
		least_bytes = MIN(least_bytes, bytes);
	}
	return least_bytes;
}
