#include "proc/scheduler.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "core/clock.h"
#include "core/text.h"
#include "proc/proc.h"

#define STATUS_MAX_BYTES 8192
#define STAT_PROCESSOR_FIELD 39

struct clock_offset {
	uint32_t cpu;
	bool is_known;
	int64_t ns;
};

bool scheduler_read_stat(int proc_fd, uint32_t host_tid, struct schedstat *stat)
{
	char path[PROC_TASK_PATH_BYTES], text[96];
	if (proc_read_small(proc_fd, proc_task_path(path, host_tid, "schedstat"), text,
			    sizeof text) <= 0)
		return false;
	uint64_t numbers[3];
	const char *at = text;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		at += strspn(at, " ");
		if (!text_take_number(&at, 10, &numbers[i]) || numbers[i] > INT64_MAX)
			return false;
	}
	*stat = (struct schedstat){(int64_t)numbers[0], (int64_t)numbers[1], (int64_t)numbers[2]};
	return stat->cpu_ns > 0;
}

int64_t scheduler_read_voluntary_switches(int proc_fd, uint32_t host_tid)
{
	char path[PROC_TASK_PATH_BYTES], text[STATUS_MAX_BYTES];
	proc_read_small(proc_fd, proc_task_path(path, host_tid, "status"), text, sizeof text);
	return proc_number(text, "voluntary_ctxt_switches:");
}

void scheduler_clocks_init(struct scheduler_clocks *clocks)
{
	clocks->offsets = table_of(sizeof(struct clock_offset), sizeof(uint32_t), CPU_SETSIZE);
}

void scheduler_clocks_deinit(struct scheduler_clocks *clocks)
{
	table_deinit(&clocks->offsets);
}

/* "se.exec_start : 11681037.745239", in milliseconds. Returns 0 if it is missing. */
static int64_t read_exec_start_ns(int directory, const char *path)
{
	char text[512];
	proc_read_small(directory, path, text, sizeof text);
	const char *at = proc_field(text, "se.exec_start");
	uint64_t ms, ns;
	if (!at)
		return 0;
	at += strspn(at, ": ");
	if (!text_take_number(&at, 10, &ms) || *at++ != '.' || !text_take_number(&at, 10, &ns) ||
	    ms >= INT64_MAX / NS_PER_MS / 2 || ns >= NS_PER_MS)
		return 0;
	return (int64_t)ms * NS_PER_MS + (int64_t)ns;
}

static bool read_last_cpu(int proc_fd, uint32_t host_tid, uint32_t *cpu)
{
	char path[PROC_TASK_PATH_BYTES], text[1024];
	proc_read_small(proc_fd, proc_task_path(path, host_tid, "stat"), text, sizeof text);
	const char *at = strrchr(text, ')'); /* the end of the second field */
	for (int field = 2; at && field < STAT_PROCESSOR_FIELD; field++)
		at = strchr(at + 1, ' ');
	uint64_t number;
	if (!at++ || !text_take_number(&at, 10, &number) || number >= CPU_SETSIZE)
		return false;
	*cpu = (uint32_t)number;
	return true;
}

/*
 * se.exec_start is on rq_clock_task, which leaves out the CPU's steal and interrupt time
 * (update_rq_clock_task). So the clocks of two CPUs can be minutes apart, and only a thread that
 * runs on a CPU shows its clock. Reading a thread's own CPU clock brings its se.exec_start up to
 * date (task_sched_runtime). A CPU outside jdiag's affinity may be isolated, and is left alone.
 */
static void measure_offset(struct clock_offset *offset)
{
	cpu_set_t allowed, only;
	CPU_ZERO(&only);
	CPU_SET(offset->cpu, &only);
	if (sched_getaffinity(0, sizeof allowed, &allowed) < 0 ||
	    !CPU_ISSET(offset->cpu, &allowed) || sched_setaffinity(0, sizeof only, &only) < 0)
		return;
	struct timespec ignored;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ignored);
	int64_t exec_start_ns = read_exec_start_ns(AT_FDCWD, "/proc/thread-self/sched");
	offset->ns = clock_monotonic_ns() - exec_start_ns;
	offset->is_known = exec_start_ns > 0;
	sched_setaffinity(0, sizeof allowed, &allowed);
}

bool scheduler_read_last_run(struct scheduler_clocks *clocks, int proc_fd, uint32_t host_tid,
			     int64_t *time_ns)
{
	struct clock_offset wanted = {0};
	char path[PROC_TASK_PATH_BYTES];
	if (!read_last_cpu(proc_fd, host_tid, &wanted.cpu))
		return false;
	int64_t exec_start_ns =
		read_exec_start_ns(proc_fd, proc_task_path(path, host_tid, "sched"));
	if (!exec_start_ns)
		return false;

	uint32_t known = clocks->offsets.count, index = table_intern(&clocks->offsets, &wanted);
	struct clock_offset *offset = table_row(&clocks->offsets, index);
	if (index == known)
		measure_offset(offset);
	if (!offset || !offset->is_known)
		return false;
	*time_ns = exec_start_ns + offset->ns;
	return true;
}
