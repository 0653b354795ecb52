#include "proc/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/clock.h"
#include "core/text.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_FIRST_NUMBER = 4,
	STAT_UTIME = 14,
	STAT_STIME,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_RSS = 24
};

const char *proc_task_path(char path[PROC_TASK_PATH_BYTES], uint32_t host_tid, const char *file)
{
	snprintf(path, PROC_TASK_PATH_BYTES, "task/%u/%s", host_tid, file);
	return path;
}

ssize_t proc_read_small(int directory, const char *path, char *text, size_t size)
{
	AUTO_FD int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? -1 : read(fd, text, size - 1);
	text[count < 0 ? 0 : count] = 0;
	return count;
}

bool proc_read(int directory, const char *path, struct buffer *out)
{
	struct error ignored;
	AUTO_FD int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	buffer_truncate(out, 0);
	return fd >= 0 && buffer_read_all(out, fd, PROC_FILE_MAX_BYTES, &ignored) == 0;
}

static int64_t ticks_to_ns(uint64_t ticks)
{
	return (int64_t)(ticks * (uint64_t)(NS_PER_SECOND / sysconf(_SC_CLK_TCK)) & INT64_MAX);
}

bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
	/* The process chooses its name, which can itself contain parentheses. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	if (!open || close < open || close[1] != ' ' || !close[2])
		return false;
	*stat = (struct proc_stat){.state = close[2]};
	size_t length = (size_t)(close - open - 1);
	memcpy(stat->name, open + 1, length < KERNEL_NAME_BYTES ? length : KERNEL_NAME_BYTES - 1);

	uint64_t fields[STAT_RSS + 1];
	const char *at = close + 3;
	for (int i = STAT_FIRST_NUMBER; i <= STAT_RSS; i++) {
		at += strspn(at, " -");
		if (!text_take_number(&at, 10, &fields[i]))
			return false;
	}
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	stat->threads = (uint32_t)fields[STAT_THREADS];
	stat->cpu_ns = ticks_to_ns(fields[STAT_UTIME] + fields[STAT_STIME]);
	stat->age_ns = up.tv_sec * NS_PER_SECOND + up.tv_nsec - ticks_to_ns(fields[STAT_START]);
	stat->start_ticks = fields[STAT_START];
	stat->resident_bytes = (int64_t)(fields[STAT_RSS] * (uint64_t)getpagesize() & INT64_MAX);
	return true;
}

bool proc_read_stat(int directory, const char *path, struct proc_stat *stat)
{
	char text[1024];
	return proc_read_small(directory, path, text, sizeof text) > 0 &&
	       proc_parse_stat(text, stat);
}

const char *proc_field(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = text; *line; line += *line == '\n') {
		size_t gap = strncmp(line, key, length) == 0 ? strspn(line + length, " \t") : 0;
		if (gap)
			return line + length + gap;
		line += strcspn(line, "\n");
	}
	return NULL;
}

/* Reads up to `max` numbers from the field, and returns how many. */
static size_t numbers_of(const char *text, const char *key, unsigned base, uint64_t *numbers,
			 size_t max)
{
	const char *at = proc_field(text, key);
	size_t count = 0;
	while (at && count < max && text_take_number(&at, base, &numbers[count])) {
		at += strspn(at, " \t,");
		count++;
	}
	return count;
}

int64_t proc_number(const char *text, const char *key)
{
	uint64_t number;
	return numbers_of(text, key, 10, &number, 1) && number <= INT64_MAX ? (int64_t)number : -1;
}

bool proc_parse_status(const char *text, struct proc_status *status)
{
	uint64_t uids[2], gids[2], numbers[PROC_MAX_GROUPS];
	if (numbers_of(text, "Uid:", 10, uids, 2) < 2 || numbers_of(text, "Gid:", 10, gids, 2) < 2)
		return false;
	*status = (struct proc_status){.tgid = (int)proc_number(text, "Tgid:"),
				       .uid = (uid_t)uids[1],
				       .gid = (gid_t)gids[1]};
	size_t depth = numbers_of(text, "NSpid:", 10, numbers, COUNT_OF(numbers));
	status->namespace_pid = depth ? (int)numbers[depth - 1] : 0;

	status->group_count = numbers_of(text, "Groups:", 10, numbers, COUNT_OF(numbers));
	for (size_t i = 0; i < status->group_count; i++)
		status->groups[i] = (gid_t)numbers[i];
	for (size_t i = numbers_of(text, "Cpus_allowed:", 16, numbers, COUNT_OF(numbers)); i--;)
		status->cpus += (uint32_t)__builtin_popcountll(numbers[i]);
	status->lists_signals = numbers_of(text, "SigCgt:", 16, &status->caught_signals, 1);
	numbers_of(text, "ShdPnd:", 16, &status->pending_signals, 1);
	numbers_of(text, "CapPrm:", 16, &status->permitted_capabilities, 1);
	return true;
}

bool proc_read_status(int directory, const char *path, struct proc_status *status)
{
	AUTO_BUFFER struct buffer text = {0};
	return proc_read(directory, path, &text) && proc_parse_status(buffer_text(&text), status);
}

int64_t proc_resident_file_bytes(int directory)
{
	char text[256];
	const char *at = text;
	uint64_t pages = 0;
	if (proc_read_small(directory, "statm", text, sizeof text) <= 0)
		return 0;
	for (int column = 0; column < 3; column++, at += *at == ' ')
		if (!text_take_number(&at, 10, &pages))
			return 0;
	return pages > UINT32_MAX ? 0 : (int64_t)pages * getpagesize();
}

uint32_t proc_next_id(struct directory *listing)
{
	for (const struct dirent *entry; (entry = directory_next(listing));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (uint32_t)strtoul(entry->d_name, NULL, 10);
	return 0;
}

int proc_find_descriptor(int directory, const char *text)
{
	AUTO_DIRECTORY struct directory entries;
	if (directory_open(&entries, directory, "fd", 0) < 0)
		return -1;
	int found = -1;
	for (const struct dirent *entry; found < 0 && (entry = directory_next(&entries));) {
		char link[PATH_MAX];
		ssize_t length = readlinkat(entries.fd, entry->d_name, link, sizeof link);
		if (length > 0 && memmem(link, (size_t)length, text, strlen(text)))
			found = (int)strtol(entry->d_name, NULL, 10);
	}
	errno = ENOENT;
	return found;
}

int proc_ptrace_scope(void)
{
	char text[16];
	proc_read_small(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof text);
	return (int)strtol(text, NULL, 10);
}
