#include "proc/cgroup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/saturating.h"
#include "core/text.h"
#include "proc/proc.h"

#define TEXT_BYTES 8192

/* Version 1 writes "no limit" as the largest multiple of the page size. */
#define UNLIMITED_FROM (INT64_C(1) << 60)

static const char *read_text(int fd, char text[TEXT_BYTES])
{
	ssize_t count = fd < 0 ? 0 : pread(fd, text, TEXT_BYTES - 1, 0);
	text[count > 0 ? count : 0] = 0;
	return text;
}

/* -1 for "max", "-1" or nothing. */
static int64_t take_amount(const char **at)
{
	uint64_t amount;
	return text_take_number(at, 10, &amount) && amount < UNLIMITED_FROM ? (int64_t)amount : -1;
}

/* The first number of a file, and in `second` the one after it. */
static int64_t read_amount(const struct cgroup_dir *dir, const char *file, int64_t *second)
{
	char text[TEXT_BYTES];
	AUTO_FD int fd = cgroup_dir_open(dir, file);
	const char *at = read_text(fd, text);
	int64_t first = take_amount(&at);
	at += *at == ' ';
	if (second)
		*second = take_amount(&at);
	return first;
}

static int64_t cpu_limit_of(const struct cgroup_dir *dir)
{
	int64_t period_us, quota_us;
	if (dir->version == 2) {
		quota_us = read_amount(dir, "cpu.max", &period_us);
	} else {
		quota_us = read_amount(dir, "cpu.cfs_quota_us", NULL);
		period_us = quota_us > 0 ? read_amount(dir, "cpu.cfs_period_us", NULL) : 0;
	}
	return quota_us > 0 && quota_us < INT64_MAX / 1000 && period_us > 0
		       ? quota_us * 1000 / period_us
		       : 0;
}

static int64_t tighter(int64_t limit, int64_t other)
{
	return other > 0 && (limit <= 0 || other < limit) ? other : MAX(limit, 0);
}

/*
 * Past memory.high the kernel reclaims and then stalls the process. Version 1 also tells the least
 * limit of the groups above, which a container cannot see.
 */
static int64_t memory_limit_of(const struct cgroup_dir *dir)
{
	if (dir->version == 2)
		return tighter(read_amount(dir, "memory.max", NULL),
			       read_amount(dir, "memory.high", NULL));
	int64_t limit = read_amount(dir, "memory.limit_in_bytes", NULL);
	if (dir->path[dir->mount_length])
		return MAX(limit, 0);
	char text[TEXT_BYTES];
	AUTO_FD int fd = cgroup_dir_open(dir, "memory.stat");
	const char *above = proc_field(read_text(fd, text), "hierarchical_memory_limit");
	return tighter(limit, above ? take_amount(&above) : 0);
}

static void find_pids_headroom(struct cgroup *cgroup, struct cgroup_dir dir)
{
	do {
		int64_t limit = read_amount(&dir, "pids.max", NULL);
		int64_t used = limit < 0 ? -1 : read_amount(&dir, "pids.current", NULL);
		if (used < 0 || (cgroup->has_pids_limit && limit - used >= cgroup->pids_headroom))
			continue;
		cgroup->has_pids_limit = true;
		cgroup->pids_headroom = MAX(limit - used, 0);
	} while (cgroup_dir_go_up(&dir));
}

static bool add_level(struct cgroup_levels *levels, const struct cgroup_dir *dir,
		      const char *stat_file, const char *used_file)
{
	int fd = levels->count < CGROUP_MAX_LEVELS ? cgroup_dir_open(dir, stat_file) : -1;
	if (fd >= 0)
		levels->rows[levels->count++] = (struct cgroup_level){
			.stat_fd = fd, .used_fd = used_file ? cgroup_dir_open(dir, used_file) : -1};
	return fd >= 0;
}

/* Returns how many levels there are to see. */
static uint32_t open_levels(struct cgroup_levels *levels, struct cgroup_dir dir,
			    int64_t (*limit_of)(const struct cgroup_dir *), const char *stat_file,
			    const char *used_file)
{
	if (!add_level(levels, &dir, stat_file, used_file))
		return 0;
	uint32_t depth = 0;
	do {
		int64_t limit = limit_of(&dir);
		if (depth++ && limit)
			add_level(levels, &dir, stat_file, used_file);
		struct cgroup_level *last = &levels->rows[levels->count - 1];
		last->limit = tighter(last->limit, limit);
	} while (cgroup_dir_go_up(&dir));
	return depth;
}

/* Each is counted for a group and all below it, which version 1 calls "total". */
static int64_t memory_stat(const char *text, int version, const char *name_1, const char *name_2)
{
	const char *at = proc_field(text, version == 2 ? name_2 : name_1);
	int64_t bytes = at ? take_amount(&at) : 0;
	return MAX(bytes, 0);
}

/*
 * Page cache grows until it meets the limit, and a file that is read twice counts as active. So all
 * of it that is clean is free. The files of a tmpfs are on neither list.
 */
static void read_memory(const struct cgroup_level *level, int version,
			struct cgroup_reading *reading)
{
	char text[TEXT_BYTES];
	const char *at = read_text(level->used_fd, text);
	reading->working_set_bytes = reading->memory_bytes = take_amount(&at);
	read_text(level->stat_fd, text);
	int64_t clean = memory_stat(text, version, "total_inactive_file", "inactive_file") +
			memory_stat(text, version, "total_active_file", "active_file") -
			memory_stat(text, version, "total_dirty", "file_dirty") -
			memory_stat(text, version, "total_writeback", "file_writeback");
	if (clean > 0 && reading->memory_bytes > 0)
		reading->working_set_bytes -= MIN(clean, reading->memory_bytes);
}

static int64_t headroom_of(const struct cgroup_level *level, int version)
{
	struct cgroup_reading reading = {.working_set_bytes = -1};
	if (level->limit)
		read_memory(level, version, &reading);
	return reading.working_set_bytes < 0 ? INT64_MAX : level->limit - reading.working_set_bytes;
}

static int64_t us_to_ns(int64_t us)
{
	return us < 0 || us > INT64_MAX / NS_PER_US ? -1 : us * NS_PER_US;
}

static struct cgroup_throttling read_throttling(const struct cgroup_level *level)
{
	char text[TEXT_BYTES];
	read_text(level->stat_fd, text);
	return (struct cgroup_throttling){
		proc_number(text, "nr_periods"), proc_number(text, "nr_throttled"),
		proc_field(text, "throttled_usec") ? us_to_ns(proc_number(text, "throttled_usec"))
						   : proc_number(text, "throttled_time")};
}

static void open_cpu(struct cgroup *cgroup, const struct cgroup_dir *dir)
{
	struct cgroup_levels *levels = &cgroup->cpu;
	cgroup->depth += open_levels(levels, *dir, cpu_limit_of, "cpu.stat", NULL);
	for (uint32_t i = 0; i < levels->count; i++) {
		struct cgroup_level *level = &levels->rows[i];
		level->last = read_throttling(level);
		if (i && tighter(cgroup->millicores, level->limit) == cgroup->millicores)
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
		open_levels(levels, *dir, memory_limit_of, "memory.stat",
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
	AUTO_BUFFER struct buffer own = {0};
	AUTO_BUFFER struct buffer mounts = {0};
	if (!membership)
		proc_read(AT_FDCWD, "/proc/self/cgroup", &own);
	proc_read(AT_FDCWD, "/proc/self/mountinfo", &mounts);
	struct cgroup_view view = {buffer_text(&mounts), open_local, NULL};
	return cgroup_open(cgroup, membership ? membership : buffer_text(&own), &view);
}

static void close_levels(struct cgroup_levels *levels)
{
	for (uint32_t i = 0; i < levels->count; i++) {
		fd_close(&levels->rows[i].stat_fd);
		fd_close(&levels->rows[i].used_fd);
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

static const char *text_of(const struct cgroup *cgroup, enum cgroup_file file,
			   char text[TEXT_BYTES])
{
	return read_text(cgroup->is_open[file] ? cgroup->fds[file] : -1, text);
}

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS" comes first. */
static int64_t pressure_ns(const struct cgroup *cgroup, enum cgroup_file file)
{
	char text[TEXT_BYTES];
	const char *at = strstr(text_of(cgroup, file, text), "total=");
	if (!at)
		return -1;
	at += strlen("total=");
	return us_to_ns(take_amount(&at));
}

static int64_t increase(int64_t before, int64_t now)
{
	return before < 0 || now < before ? 0 : now - before;
}

/* The kernel counts throttling where the quota ran out, which siblings can make a looser level. */
static void update_throttling(struct cgroup *cgroup)
{
	struct cgroup_throttling worst = {.throttled_periods = -1}, *total = &cgroup->throttling;
	for (uint32_t i = 0; i < cgroup->cpu.count; i++) {
		struct cgroup_level *level = &cgroup->cpu.rows[i];
		const struct cgroup_throttling before = level->last;
		level->last = read_throttling(level);
		const struct cgroup_throttling delta = {
			increase(before.periods, level->last.periods),
			increase(before.throttled_periods, level->last.throttled_periods),
			increase(before.throttled_ns, level->last.throttled_ns)};
		if (level->last.periods < before.periods)
			level->last = before; /* the read has failed */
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

struct cgroup_reading cgroup_read(struct cgroup *cgroup)
{
	char text[TEXT_BYTES];
	struct cgroup_reading reading = {
		.throttling = {-1, -1, -1},
		.memory_bytes = -1,
		.working_set_bytes = -1,
		.oom_kills = proc_number(text_of(cgroup, CGROUP_MEMORY_EVENTS, text), "oom_kill"),
		.cpu_pressure_ns = pressure_ns(cgroup, CGROUP_CPU_PRESSURE),
		.memory_pressure_ns = pressure_ns(cgroup, CGROUP_MEMORY_PRESSURE),
		.io_pressure_ns = pressure_ns(cgroup, CGROUP_IO_PRESSURE),
	};
	if (cgroup->memory.count)
		read_memory(&cgroup->memory.rows[cgroup->memory.tightest], cgroup->version,
			    &reading);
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
