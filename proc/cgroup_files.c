#include "proc/cgroup_files.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/text.h"
#include "proc/proc.h"

#define TEXT_BYTES 8192

/* cgroup v1 writes "no limit" as the largest multiple of the page size. */
#define UNLIMITED_FROM (INT64_C(1) << 60)

static const char *read_text(int fd, char text[TEXT_BYTES])
{
	ssize_t count = fd < 0 ? 0 : pread(fd, text, TEXT_BYTES - 1, 0);
	text[count > 0 ? count : 0] = 0;
	return text;
}

/* Returns -1 for "max", "-1" or an empty file. */
static int64_t take_amount(const char **at)
{
	uint64_t amount;
	return text_take_number(at, 10, &amount) && amount < UNLIMITED_FROM ? (int64_t)amount : -1;
}

/* Returns the first number in a file, and stores the next one in `second` unless that is NULL. */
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

int64_t cgroup_files_cpu_limit_millicores(const struct cgroup_dir *dir)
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

int64_t cgroup_lower_limit(int64_t limit, int64_t other)
{
	return other > 0 && (limit <= 0 || other < limit) ? other : MAX(limit, 0);
}

/*
 * memory.high counts as a limit, because above it the kernel reclaims memory and throttles the
 * process. In v1, the topmost visible cgroup also reports the lowest limit of its ancestors, which
 * a container cannot see.
 */
int64_t cgroup_files_memory_limit_bytes(const struct cgroup_dir *dir)
{
	if (dir->version == 2)
		return cgroup_lower_limit(read_amount(dir, "memory.max", NULL),
					  read_amount(dir, "memory.high", NULL));
	int64_t limit = read_amount(dir, "memory.limit_in_bytes", NULL);
	if (dir->path[dir->mount_length])
		return MAX(limit, 0);
	char text[TEXT_BYTES];
	AUTO_FD int fd = cgroup_dir_open(dir, "memory.stat");
	const char *above = proc_field(read_text(fd, text), "hierarchical_memory_limit");
	return cgroup_lower_limit(limit, above ? take_amount(&above) : 0);
}

int64_t cgroup_files_pids_headroom(const struct cgroup_dir *dir)
{
	int64_t limit = read_amount(dir, "pids.max", NULL);
	int64_t used = limit < 0 ? -1 : read_amount(dir, "pids.current", NULL);
	return used < 0 ? -1 : MAX(limit - used, 0);
}

/* These values include all descendant cgroups. In v1, their names begin with "total_". */
static int64_t memory_stat(const char *text, int version, const char *name_1, const char *name_2)
{
	const char *at = proc_field(text, version == 2 ? name_2 : name_1);
	int64_t bytes = at ? take_amount(&at) : 0;
	return MAX(bytes, 0);
}

/*
 * The page cache grows until it reaches the limit, and a file that is read twice counts as active.
 * So all clean pages count as free, active or not. The pages of a tmpfs are in neither count.
 */
struct cgroup_memory_usage cgroup_files_memory_usage(int usage_fd, int stat_fd, int version)
{
	char text[TEXT_BYTES];
	const char *at = read_text(usage_fd, text);
	int64_t bytes = take_amount(&at);
	read_text(stat_fd, text);
	int64_t clean = memory_stat(text, version, "total_inactive_file", "inactive_file") +
			memory_stat(text, version, "total_active_file", "active_file") -
			memory_stat(text, version, "total_dirty", "file_dirty") -
			memory_stat(text, version, "total_writeback", "file_writeback");
	int64_t reclaimable = clean > 0 && bytes > 0 ? MIN(clean, bytes) : 0;
	bool has_stat = proc_field(text, version == 2 ? "anon" : "total_rss");
	return (struct cgroup_memory_usage){
		bytes, bytes - reclaimable,
		has_stat ? memory_stat(text, version, "total_rss", "anon") : -1,
		has_stat ? memory_stat(text, version, "total_cache", "file") : -1,
		has_stat ? memory_stat(text, version, "total_shmem", "shmem") : -1};
}

static int64_t us_to_ns(int64_t us)
{
	return us < 0 || us > INT64_MAX / NS_PER_US ? -1 : us * NS_PER_US;
}

struct cgroup_throttling cgroup_files_throttling(int fd)
{
	char text[TEXT_BYTES];
	read_text(fd, text);
	return (struct cgroup_throttling){
		proc_number(text, "nr_periods"), proc_number(text, "nr_throttled"),
		proc_field(text, "throttled_usec") ? us_to_ns(proc_number(text, "throttled_usec"))
						   : proc_number(text, "throttled_time")};
}

int64_t cgroup_files_oom_kills(int fd)
{
	char text[TEXT_BYTES];
	return proc_number(read_text(fd, text), "oom_kill");
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS". */
int64_t cgroup_files_pressure_ns(int fd)
{
	char text[TEXT_BYTES];
	const char *at = strstr(read_text(fd, text), "total=");
	if (!at)
		return -1;
	at += strlen("total=");
	return us_to_ns(take_amount(&at));
}
