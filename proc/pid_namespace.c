#include "proc/pid_namespace.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/text.h"
#include "proc/proc.h"

#define LINK_BYTES 64

static bool is_same_namespace(int proc_fd, int other_directory, const char *other_link)
{
	char own[LINK_BYTES] = "", other[LINK_BYTES] = "";
	return readlinkat(proc_fd, "ns/pid", own, sizeof own - 1) > 0 &&
	       readlinkat(other_directory, other_link, other, sizeof other - 1) > 0 &&
	       strcmp(own, other) == 0;
}

/*
 * HotSpot names its hsperfdata file after its pid. Only a writable mapping counts, because jstat
 * maps the files of other JVMs read-only.
 */
static int pid_in_perfdata_name(int proc_fd)
{
	AUTO_BUFFER struct buffer maps = {0};
	if (!proc_read(proc_fd, "maps", &maps) || !maps.length)
		return 0;
	for (char *rest = (char *)buffer_text(&maps), *line; (line = strsep(&rest, "\n"));) {
		const char *name = strstr(line, "/hsperfdata_");
		name = name && strstr(line, " rw-s ") ? strchr(name + 1, '/') : NULL;
		uint64_t pid;
		if (!name)
			continue;
		name++;
		if (text_take_number(&name, 10, &pid) && pid <= INT_MAX)
			return (int)pid;
	}
	return 0;
}

/* The pids or tids in a directory of /proc, in the kernel's order. */
static struct table list_ids(int directory, const char *path)
{
	struct table ids = table_of(sizeof(uint32_t), 0, PROC_MAX_IDS);
	AUTO_DIRECTORY struct directory listing;
	directory_open(&listing, directory, path, 0);
	for (uint32_t id; !ids.overflow && (id = proc_next_id(&listing));)
		table_append(&ids, &id);
	return ids;
}

/*
 * Matches by name and start time. A child that was forked in the same clock tick matches too, and
 * then the result is 0.
 */
static int pid_in_inner_proc(int proc_fd, int inner_proc)
{
	struct proc_stat wanted, candidate;
	if (!is_same_namespace(proc_fd, inner_proc, "1/ns/pid") ||
	    !proc_read_stat(proc_fd, "stat", &wanted))
		return 0;
	AUTO_TABLE struct table pids = list_ids(inner_proc, ".");
	int found = 0;
	const uint32_t *pid;
	for (uint32_t i = 0; (pid = table_row(&pids, i)); i++) {
		char path[32];
		snprintf(path, sizeof path, "%u/stat", *pid);
		if (!proc_read_stat(inner_proc, path, &candidate) ||
		    candidate.start_ticks != wanted.start_ticks ||
		    strcmp(candidate.name, wanted.name) != 0)
			continue;
		if (found)
			return 0;
		found = (int)*pid;
	}
	return found;
}

int pid_namespace_find_pid(int proc_fd, int pid, int inner_proc)
{
	if (is_same_namespace(proc_fd, AT_FDCWD, "/proc/self/ns/pid"))
		return pid;
	int found = pid_in_perfdata_name(proc_fd);
	return found ? found : pid_in_inner_proc(proc_fd, inner_proc);
}

/*
 * Every /proc lists a process's threads in the order in which they started. So the outer and inner
 * lists match by position, up to the first outer entry that changed while the inner list was read.
 */
void pid_namespace_pair_tids(int proc_fd, int inner_proc_fd, struct table *pairs)
{
	AUTO_TABLE struct table before = list_ids(proc_fd, "task");
	AUTO_TABLE struct table inner = list_ids(inner_proc_fd, "task");
	AUTO_TABLE struct table after = list_ids(proc_fd, "task");
	for (uint32_t i = 0;; i++) {
		const uint32_t *first = table_row(&before, i), *second = table_row(&after, i);
		const uint32_t *tid = table_row(&inner, i);
		if (!first || !second || !tid || *first != *second)
			return;
		table_intern(pairs, &(struct tid_pair){*first, *tid});
	}
}
